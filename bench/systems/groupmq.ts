import { Queue, Worker } from 'groupmq';
import { Redis } from 'ioredis';
import { Counter } from '../counter.ts';
import type { AnalyticsEvent } from '../generate-events.ts';
import { type Connect, QUEUE } from './connection.ts';
import { peerHandler } from './peer-handler.ts';

/** GroupMQ has one kind of key. Its groups take turns, and each runs its jobs one at a time and in order. */
export const connect: Connect = async (url, { retries }) => {
  const cleanup = new AsyncDisposableStack();
  const redis = new Redis(url, { maxRetriesPerRequest: null });
  cleanup.defer(() => redis.disconnect());
  // It keeps no finished job by default, which is its fastest setting. So the successes are counted here.
  const queue = new Queue<AnalyticsEvent>({ redis, namespace: QUEUE, maxAttempts: retries + 1 });
  const successesKey = `${QUEUE}:successes`;
  const add = (data: AnalyticsEvent): Promise<unknown> => queue.add({ groupId: data.user_id, data });

  return {
    add,
    addMany: (events) => Promise.all(events.map(add)),

    async prepareWorker(task) {
      const handler = peerHandler(task, cleanup);
      const outcomes = new Counter();
      let successes = 0;
      return {
        // A worker starts when it is made.
        async start() {
          const worker = new Worker<AnalyticsEvent>({
            queue,
            concurrency: 500,
            handler: (job) => handler(job.data, job.attempts + 1),
          });
          cleanup.defer(() => worker.close());
          worker.on('completed', () => {
            successes++;
            outcomes.add();
          });
        },
        async settled(jobs) {
          await outcomes.reached(jobs);
          for (;;) {
            const sentAt = performance.now();
            if ((await queue.getActiveCount()) > 0) continue;
            await redis.set(successesKey, successes);
            return sentAt;
          }
        },
      };
    },

    async counts() {
      const { active, waiting, delayed, failed } = await queue.getJobCounts();
      return { unfinished: active + waiting + delayed, succeeded: Number(await redis.get(successesKey)), dead: failed };
    },

    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
};
