import pg from 'pg';
import { type Job, type JobResult, PgBoss } from 'pg-boss';
import { Counter } from '../counter.ts';
import type { AnalyticsEvent } from '../generate-events.ts';
import { type Connect, QUEUE } from './connection.ts';
import { peerHandler } from './peer-handler.ts';
import { pollUntilNone } from './poll-until-none.ts';

const WORK_OPTIONS = {
  batchSize: 1000,
  localConcurrency: 2,
  burstWhenBatchFull: true,
  perJobResults: true,
  // This is the shortest interval that pg-boss allows.
  pollingIntervalSeconds: 0.5,
} as const;

const KEYED_OPTIONS = {
  // One batch has a job of every key. A second worker would find none, or take half and then wait for its next poll.
  order: { localConcurrency: 1 },
  // A limit that a group never reaches, because Reprise's groups have none in this workload.
  groups: { groupConcurrency: WORK_OPTIONS.batchSize * WORK_OPTIONS.localConcurrency },
} as const;

const UNFINISHED = "state < 'completed'";

export const connect: Connect = async (connectionString, { retries, tuning, byUser, concurrency }) => {
  const cleanup = new AsyncDisposableStack();
  const pool = new pg.Pool({ connectionString });
  cleanup.defer(() => pool.end());
  // Connects now, so that the first timed query does not.
  await pool.query('select');

  // NOTIFY wakes an idle worker at once, but makes concurrent adds commit one at a time.
  const notify = tuning === 'latency';
  const boss = new PgBoss({ connectionString, useListenNotify: notify, supervise: false, schedule: false });
  await boss.start();
  cleanup.defer(() => boss.stop());
  const policy = byUser === 'order' ? 'key_strict_fifo' : 'standard';
  await boss.createQueue(QUEUE, { retryLimit: retries, retryDelay: 0, notify, policy });

  const keyOf = ({ user_id: id }: AnalyticsEvent): object | undefined =>
    byUser && (byUser === 'order' ? { singletonKey: id } : { group: { id } });
  const workOptions = {
    ...WORK_OPTIONS,
    ...(byUser && KEYED_OPTIONS[byUser]),
    ...(concurrency && { batchSize: concurrency / WORK_OPTIONS.localConcurrency }),
  };

  async function findBy(path: string[], value: string | number): Promise<number> {
    const data = path.reduceRight<unknown>((inner, name) => ({ [name]: inner }), value) as object;
    return (await boss.findJobs(QUEUE, { data })).filter((job) => job.state === 'failed').length;
  }

  return {
    add: (event) => boss.send(QUEUE, event),
    addMany: (events) =>
      boss.insert(
        QUEUE,
        events.map((data) => ({ data, ...keyOf(data) })),
      ),

    // No ANALYZE first, unlike for Graphile Worker: statistics halve the rate at which pg-boss records failures.
    async prepareWorker(task) {
      const handler = peerHandler(task, cleanup);
      const handled = new Counter();
      const run = async ({ id, data, retryCount }: Job<AnalyticsEvent>): Promise<JobResult> => {
        try {
          await handler(data, retryCount + 1);
          handled.add();
          return { id, status: 'completed' };
        } catch (error) {
          if (retryCount === retries) handled.add();
          return { id, status: 'failed', output: error };
        }
      };
      return {
        async start() {
          await boss.work(QUEUE, workOptions, (jobs: Job<AnalyticsEvent>[]) => Promise.all(jobs.map(run)));
        },
        async settled(jobs) {
          await handled.reached(jobs);
          return pollUntilNone(pool, `select from pgboss.job where ${UNFINISHED}`);
        },
      };
    },

    async counts() {
      const { rows } = await pool.query(`
        select count(*) filter (where ${UNFINISHED})::int as unfinished,
               count(*) filter (where state = 'completed')::int as succeeded,
               count(*) filter (where state = 'failed')::int as dead
        from pgboss.job`);
      return rows[0];
    },

    find: (messageId) => findBy(['message_id'], messageId),
    findBy,

    // `retry` takes ids, and SQL gets them sooner than `findJobs`, which would load every payload.
    async replay() {
      const { rows } = await pool.query("select array_agg(id::text) as ids from pgboss.job where state = 'failed'");
      return boss.retry(QUEUE, rows[0].ids);
    },

    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
};
