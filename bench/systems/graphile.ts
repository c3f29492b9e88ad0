import { EventEmitter } from 'node:events';
import { Logger, makeWorkerUtils, runTaskList, type TaskList, type WorkerEvents } from 'graphile-worker';
import pg from 'pg';
import { Counter } from '../counter.ts';
import type { AnalyticsEvent } from '../generate-events.ts';
import { type Connect, QUEUE } from './connection.ts';
import { peerHandler } from './peer-handler.ts';
import { pollUntilNone } from './poll-until-none.ts';

// The public `jobs` view leaves out the payload.
const JOBS = 'graphile_worker._private_jobs';
const DEAD = 'attempts >= max_attempts and locked_at is null';

export const connect: Connect = async (connectionString, { retries, concurrency }) => {
  const cleanup = new AsyncDisposableStack();
  const pgPool = new pg.Pool({ connectionString });
  pgPool.on('error', console.error).on('connect', (client) => client.on('error', console.error));
  cleanup.defer(() => pgPool.end());
  const logger = new Logger(() => () => {});
  const utils = await makeWorkerUtils({ pgPool, logger });
  cleanup.defer(() => utils.release());
  await utils.migrate();
  const maxAttempts = retries + 1;

  return {
    add: (event) => utils.addJob(QUEUE, event, { maxAttempts }),
    addMany: (events) => utils.addJobs(events.map((payload) => ({ identifier: QUEUE, payload, maxAttempts }))),

    async prepareWorker(task) {
      // Autovacuum would have done this on a table in use. Without statistics, draining is a third slower.
      await pgPool.query(`analyze ${JOBS}`);
      const handler = peerHandler(task, cleanup);
      const handled = new Counter();
      const events: WorkerEvents = new EventEmitter();
      events.on('job:complete', () => handled.add());
      const tasks: TaskList = {
        [QUEUE]: (payload, { job }) => handler(payload as AnalyticsEvent, job.attempts),
      };
      const worker = {
        concurrentJobs: concurrency ?? ('url' in task ? 500 : 24),
        localQueue: { size: 1000 },
        completeJobBatchDelay: 0,
        failJobBatchDelay: 0,
      };
      return {
        // Unlike `run`, this neither connects nor checks migrations, which should not be on the clock.
        async start() {
          const workers = runTaskList({ logger, events, noHandleSignals: true, preset: { worker } }, tasks, pgPool);

          cleanup.defer(() => workers.gracefulShutdown());
        },
        async settled(jobs) {
          await handled.reached(jobs);
          return pollUntilNone(pgPool, `select from ${JOBS} where not (${DEAD})`);
        },
      };
    },

    // A job that succeeded is deleted, and shows only as an id that was issued.
    async counts() {
      const { rows } = await pgPool.query(`
        select count(*) filter (where not (${DEAD}))::int as unfinished,
               (pg_sequence_last_value(pg_get_serial_sequence('${JOBS}', 'id')) - count(*))::int as succeeded,
               count(*) filter (where ${DEAD})::int as dead
        from ${JOBS}`);
      return rows[0];
    },

    async find(messageId) {
      const query = `select * from ${JOBS} where ${DEAD} and payload ->> 'message_id' = $1`;
      return (await pgPool.query(query, [messageId])).rows.length;
    },

    // The SQL function behind `rescheduleJobs`, which ignores `attempts: 0` and would load every payload.
    replay: () =>
      pgPool.query(`
        select count(*) from graphile_worker.reschedule_jobs(
          array(select id from ${JOBS} where ${DEAD}), run_at => now(), attempts => 0)`),

    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
};
