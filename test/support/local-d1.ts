import { Miniflare } from 'miniflare';
import { request } from 'undici';
import type { D1Binding } from '../../src/store/d1/d1-driver.ts';

/** The databases of one runtime. Each adds to the time that it takes to start. */
const NAMES = Array.from({ length: 25 }, (_, index) => `DB${index}`);

// Miniflare's own proxy makes a round trip for each prepare and bind. This takes a whole batch in one.
const script = `export default {
  async fetch(request, env) {
    const { name, queries } = await request.json();
    try {
      const replies = await env[name].batch(queries.map(({ text, values }) => env[name].prepare(text).bind(...values)));
      return Response.json(replies.map(({ results }) => ({ results })));
    } catch (error) {
      return new Response(error.message, { status: 500 });
    }
  },
};`;

/** JSON would turn into null the values that D1 refuses or that a query binds by mistake. */
function bindable(value: unknown) {
  if (value === null || typeof value === 'string' || Number.isFinite(value)) return value;
  throw new TypeError(`${String(value)} cannot be bound to a D1 query`);
}

function startRuntime() {
  return new Miniflare({
    modules: true,
    script,
    compatibilityDate: '2026-04-01',
    d1Databases: NAMES,
    cf: false,
    // A socket that leads straight to the script, past Miniflare's router.
    unsafeDirectSockets: [{ host: '127.0.0.1' }],
  });
}

/** Cloudflare's D1 in local Workers runtimes, which start as they are needed. */
export class LocalD1 {
  readonly #runtimes: Miniflare[] = [];
  #used = 0;

  /** A binding to a database that has not been used before. */
  async create(): Promise<D1Binding> {
    const name = NAMES[this.#used++ % NAMES.length];
    if (name === NAMES[0]) this.#runtimes.push(startRuntime());
    const url = await (this.#runtimes.at(-1) as Miniflare).unsafeGetDirectURL();
    return {
      prepare: (text) => ({ bind: (...values) => ({ text, values: values.map(bindable) }) }),
      async batch(queries) {
        // `fetch` takes four times the CPU.
        const { statusCode, body } = await request(url, { method: 'POST', body: JSON.stringify({ name, queries }) });
        if (statusCode !== 200) throw new Error(await body.text());
        return (await body.json()) as { results: unknown[] }[];
      },
    };
  }

  /** Stops the runtimes, which deletes their databases. */
  async stop() {
    this.#used = 0;
    await Promise.all(this.#runtimes.splice(0).map((runtime) => runtime.dispose()));
  }
}
