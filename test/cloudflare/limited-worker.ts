// Runs in workerd: Reprise under the Free plan's limits, which Miniflare does not enforce, on a clock that tests move.
import { AsyncLocalStorage } from 'node:async_hooks';
import { createWorker, type WorkerOptions } from 'reprise-queue/cloudflare';
import { optionsOf } from '../../examples/cloudflare/src/options.ts';

/** What a test sets. Without `queues`, the Worker is the example. */
export interface World extends Pick<WorkerOptions, 'plan' | 'limits' | 'schedules'> {
  database: string;
  aheadMs: number;
  vars?: object;
  /** With `calls`, a queue has a function that fetches those URLs, and hides why one failed. */
  queues?: Record<string, { calls?: string[]; [option: string]: unknown }>;
  channels?: Record<string, object>;
  pipelines?: Record<string, object>;
  /** The platform ends a run just before this query, or once it has fetched a URL that ends like this. */
  killAt?: number | string;
}

export interface Usage {
  what: string;
  queries: number;
  subrequests: number;
  rowsWritten: number;
}

let world: World;
const usages: Usage[] = [];
const errors: string[] = [];
const invocation = new AsyncLocalStorage<{ usage: Usage; kill: () => Promise<never> }>();
const limit = () => (world.plan === 'paid' ? 1000 : 50);

console.error = (...parts) => errors.push(parts.map(String).join(' '));

const send = globalThis.fetch;
globalThis.fetch = async (input, init) => {
  const { usage, kill } = invocation.getStore();
  if (++usage.subrequests > limit()) throw new Error('Too many subrequests.');
  const response = await send(input, init);
  return typeof world.killAt === 'string' && String(input).endsWith(world.killAt) ? kill() : response;
};

function limited(database) {
  const { usage, kill } = invocation.getStore();
  return {
    prepare: (text: string) => database.prepare(text),
    async batch(queries) {
      if (++usage.queries > limit()) throw new Error('Too many API requests by single worker invocation.');
      if (typeof world.killAt === 'number' && usage.queries >= world.killAt) return kill();
      const replies = await database.batch(queries);
      for (const { meta } of replies) usage.rowsWritten += meta.rows_written;
      return replies;
    },
  };
}

function declare(reprise) {
  for (const [name, { calls, ...options }] of Object.entries(world.queues)) {
    const queue = reprise.queue(name, options);
    if (!calls) continue;
    queue.work(async (job) => {
      for (const url of calls) {
        const response = await fetch(`${url}/${job.payload.path ?? ''}`).catch(() => null);
        if (!response?.ok) throw new Error('It did not work');
      }
    });
  }
  for (const [name, options] of Object.entries(world.channels ?? {})) reprise.channel(name, options);
  for (const [name, options] of Object.entries(world.pipelines ?? {})) reprise.pipeline(name, options);
}

const worker = createWorker((env) => {
  const { plan, limits, schedules, aheadMs } = world;
  const example = optionsOf({ ...env, ...world.vars, DB: limited(env[world.database]) });
  const now = () => Date.now() + aheadMs;
  return { ...example, ...(world.queues && { declare }), plan, limits, schedules, now };
});

function metered<Result>(what: string, work: () => Promise<Result>) {
  const usage = { what, queries: 0, subrequests: 0, rowsWritten: 0 };
  usages.push(usage);
  return new Promise<Result>((resolve, reject) => {
    function kill() {
      reject(new Error('The platform ended the run'));
      return new Promise<never>(() => {});
    }
    invocation.run({ usage, kill }, work).then(resolve, reject);
  });
}

export default {
  async fetch(request: Request, env, context) {
    const { pathname } = new URL(request.url);
    if (pathname !== '/world') return metered(pathname, () => worker.fetch(request, env, context));
    world = await request.json();
    return Response.json({ usages: usages.splice(0), errors: errors.splice(0) });
  },
  scheduled: (controller, env) => metered('run', () => worker.scheduled(controller, env)),
};
