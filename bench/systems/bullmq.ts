import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { Counter } from '../counter.ts';
import type { AnalyticsEvent } from '../generate-events.ts';
import { type Connect, QUEUE } from './connection.ts';
import { peerHandler } from './peer-handler.ts';

const SCAN_PAGE = 1000;

export const connect: Connect = async (url, { retries, waitsMs, concurrency }) => {
  const cleanup = new AsyncDisposableStack();
  const connection = new Redis(url, { maxRetriesPerRequest: null });
  cleanup.defer(() => connection.disconnect());
  const defaultJobOptions = { attempts: retries + 1, ...(waitsMs && { backoff: { type: 'custom' } }) };
  const queue = new Queue<AnalyticsEvent>(QUEUE, { connection, defaultJobOptions });
  cleanup.defer(() => queue.close());
  await queue.waitUntilReady();

  return {
    add: (event) => queue.add(QUEUE, event),
    addMany: (events) => queue.addBulk(events.map((data) => ({ name: QUEUE, data }))),

    async prepareWorker(task) {
      const handler = peerHandler(task, cleanup);
      const worker = new Worker<AnalyticsEvent>(QUEUE, (job) => handler(job.data, job.attemptsMade + 1), {
        connection,
        autorun: false,
        concurrency: concurrency ?? ('url' in task ? 500 : 100),
        ...(waitsMs && { settings: { backoffStrategy: (attemptsMade) => waitsMs[attemptsMade - 1] ?? 0 } }),
      });
      cleanup.defer(() => worker.close());
      const outcomes = new Counter();
      worker.on('completed', () => outcomes.add());
      worker.on('failed', (job) => {
        if (job && job.attemptsMade > retries) outcomes.add();
      });
      await worker.waitUntilReady();
      return {
        start: async () => void worker.run(),
        settled: (jobs) => outcomes.reached(jobs),
      };
    },

    counts: async () => ({
      unfinished: await queue.getJobCountByTypes('waiting', 'active', 'delayed'),
      succeeded: await queue.getCompletedCount(),
      dead: await queue.getFailedCount(),
    }),

    // BullMQ cannot query by payload.
    async find(messageId) {
      let found = 0;
      for (let start = 0; ; start += SCAN_PAGE) {
        const page = await queue.getFailed(start, start + SCAN_PAGE - 1);
        found += page.filter((job) => job.data.message_id === messageId).length;
        if (page.length < SCAN_PAGE) return found;
      }
    },

    replay: () => queue.retryJobs({ state: 'failed' }),

    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
};
