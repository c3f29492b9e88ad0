import { createRequire } from 'node:module';
import { createReprise } from 'reprise-queue';
import { Counter } from '../counter.ts';
import type { AnalyticsEvent } from '../generate-events.ts';
import { type Connect, DELIVERY_CONCURRENCY, QUEUE, STEP_CONCURRENCY } from './connection.ts';

/** Reprise on default settings. `database` alone decides the store. */
export const connect: Connect = async (database, settings) => {
  const { retries, waitsMs, breakerCooldownMs, steps, byUser, concurrency } = settings;
  const reprise = await createReprise({ database });
  const breaker = breakerCooldownMs === undefined ? undefined : { cooldown: breakerCooldownMs };
  const retry = retries === 0 ? { maxRetries: 0 } : { delays: waitsMs ?? new Array<number>(retries).fill(0) };

  // Declared on first use, because a connection that delivers declares the same name with a webhook.
  const declare = () =>
    reprise.queue<AnalyticsEvent>(QUEUE, {
      concurrency,
      ...(steps && { resume: true, concurrency: STEP_CONCURRENCY }),
      ...(byUser && { [byUser]: { by: 'user_id' } }),
      retry,
    });
  let declared: ReturnType<typeof declare> | undefined;
  const queue = () => (declared ??= declare());

  return {
    add: (event) => queue().add(event),
    addMany: (events) => queue().addMany(events),

    async prepareWorker(task) {
      // Reprise loads its HTTP client with its first webhook. Do that before timing starts, as is done for the other
      // systems.
      if ('url' in task) createRequire(import.meta.resolve('reprise-queue'))('undici');
      const outcomes = new Counter();
      for (const outcome of ['succeeded', 'resolved', 'pending'] as const) reprise.on(outcome, () => outcomes.add());
      return {
        async start() {
          if ('url' in task)
            reprise.queue(QUEUE, { webhook: { url: task.url }, concurrency: DELIVERY_CONCURRENCY, retry, breaker });
          else if (steps)
            queue().work(async (job) => {
              for (const name of steps)
                await job.step(name, () => task.handler(job.payload, job.attempt).then(() => ({ name })));
            });
          else queue().work((job) => task.handler(job.payload, job.attempt));
        },
        settled: (jobs) => outcomes.reached(jobs),
      };
    },

    async counts() {
      const stats = await reprise.dlq.stats();
      return {
        unfinished: stats.queued + stats.running + stats.retrying + stats.replaying,
        succeeded: stats.succeeded + stats.resolved,
        dead: stats.pending,
      };
    },

    async storedSteps() {
      let stored = 0;
      for (let offset = 0; ; offset += 200) {
        const { items } = await reprise.dlq.jobs({ limit: 200, offset });
        if (items.length === 0) return stored;
        for (const job of await Promise.all(items.map(({ id }) => reprise.job(id))))
          stored += job?.steps?.filter(({ status }) => status === 'done').length ?? 0;
      }
    },

    find: async (messageId) => (await reprise.dlq.search({ q: messageId })).events.length,

    findBy: async (path, value) => (await reprise.dlq.search({ where: `${path.join('.')}=${value}` })).events.length,
    reprise,

    async replay(count) {
      let remaining = count;
      while (remaining > 0) {
        ({ remaining } = await reprise.dlq.replayMatching({ filter: { queue: QUEUE }, confirmCount: remaining }));
      }
    },

    [Symbol.asyncDispose]: () => reprise.close(),
  };
};
