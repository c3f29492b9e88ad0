import { Miniflare } from 'miniflare';
import type { D1Binding } from '../../src/store/d1/d1-driver.ts';

const NAMES = Array.from({ length: 200 }, (_, index) => `DB${index}`);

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

/** Cloudflare's D1 in a local Workers runtime, which starts at first use. */
export class LocalD1 {
  #miniflare: Miniflare | null = null;
  #used = 0;

  /** A binding to a database that has not been used before. */
  async create(): Promise<D1Binding> {
    const name = NAMES[this.#used++];
    if (!name) throw new Error(`One suite can create at most ${NAMES.length} D1 databases`);
    this.#miniflare ??= new Miniflare({
      modules: true,
      script,
      compatibilityDate: '2026-04-01',
      d1Databases: NAMES,
      cf: false,
    });
    const url = await this.#miniflare.ready;
    return {
      prepare: (text) => ({ bind: (...values) => ({ text, values: values.map(bindable) }) }),
      async batch(queries) {
        const response = await fetch(url, { method: 'POST', body: JSON.stringify({ name, queries }) });
        if (!response.ok) throw new Error(await response.text());
        return (await response.json()) as { results: unknown[] }[];
      },
    };
  }

  /** Stops the runtime, which deletes its databases. */
  async stop() {
    await this.#miniflare?.dispose();
    this.#miniflare = null;
    this.#used = 0;
  }
}
