import Database from 'better-sqlite3';
import { better, defineQueue, defineWorker, JobStatus, type Logger } from 'plainjob';
import { Counter } from '../counter.ts';
import { type Connect, QUEUE } from './connection.ts';
import { peerHandler } from './peer-handler.ts';

const logger: Logger = { error() {}, warn() {}, info() {}, debug() {} };

export const connect: Connect = async (file) => {
  const cleanup = new AsyncDisposableStack();
  const queue = defineQueue({ connection: better(new Database(file)), logger });
  cleanup.defer(() => queue.close());
  const count = (status: JobStatus): number => queue.countJobs({ status });

  return {
    add: async (event) => queue.add(QUEUE, event),
    addMany: async (events) => queue.addMany(QUEUE, events),

    async prepareWorker(task) {
      const handler = peerHandler(task, cleanup);
      const outcomes = new Counter();
      const worker = defineWorker(QUEUE, (job) => handler(JSON.parse(job.data), 1), {
        queue,
        logger,
        onCompleted: () => outcomes.add(),
        onFailed: () => outcomes.add(),
      });
      return {
        async start() {
          const running = worker.start();
          cleanup.defer(() => worker.stop().then(() => running));
        },
        settled: (jobs) => outcomes.reached(jobs),
      };
    },

    counts: async () => ({
      unfinished: count(JobStatus.Pending) + count(JobStatus.Processing),
      succeeded: count(JobStatus.Done),
      dead: count(JobStatus.Failed),
    }),

    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
};
