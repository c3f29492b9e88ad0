import { DBOS, DBOSClient } from '@dbos-inc/dbos-sdk';
import pg from 'pg';
import { Counter } from '../counter.ts';
import type { AnalyticsEvent } from '../generate-events.ts';
import { type Connect, QUEUE, STEP_CONCURRENCY } from './connection.ts';
import { peerHandler } from './peer-handler.ts';
import { pollUntilNone } from './poll-until-none.ts';

const WORKFLOW = 'order';
const UNFINISHED = `status in ('ENQUEUED', 'PENDING')`;

export const connect: Connect = async (systemDatabaseUrl, { steps = [] }) => {
  const cleanup = new AsyncDisposableStack();
  const config = { name: 'bench', systemDatabaseUrl, applicationVersion: '1', logLevel: 'error' };
  // Only a launch creates the tables. This one listens to a queue that stays empty, so it takes no job.
  DBOS.setConfig({ ...config, listenQueues: ['idle'] });
  await DBOS.launch();
  await DBOS.registerQueue(QUEUE, { workerConcurrency: STEP_CONCURRENCY, minPollingIntervalMs: 10 });
  await DBOS.shutdown();
  const client = await DBOSClient.create({ systemDatabaseUrl });
  cleanup.defer(() => client.destroy());
  const pool = new pg.Pool({ connectionString: systemDatabaseUrl });
  cleanup.defer(() => pool.end());
  const count = async (from: string): Promise<number> =>
    Number((await pool.query(`select count(*) from ${from}`)).rows[0].count);
  const add = (event: AnalyticsEvent): Promise<unknown> =>
    client.enqueue({ queueName: QUEUE, workflowName: WORKFLOW }, event);

  return {
    add,
    addMany: (events) => Promise.all(events.map(add)),

    async prepareWorker(task) {
      await pool.query('analyze dbos.workflow_status');
      const handler = peerHandler(task, cleanup);
      const handled = new Counter();
      const workflow = async (event: AnalyticsEvent): Promise<void> => {
        for (const name of steps) await DBOS.runStep(() => handler(event, 1).then(() => ({ name })), { name });
        handled.add();
      };
      DBOS.registerWorkflow(workflow, { name: WORKFLOW });
      DBOS.setConfig(config);
      return {
        async start() {
          await DBOS.launch();
          cleanup.defer(() => DBOS.shutdown());
        },
        settled: (jobs) =>
          handled.reached(jobs).then(() => pollUntilNone(pool, `select from dbos.workflow_status where ${UNFINISHED}`)),
      };
    },

    counts: async () => ({
      unfinished: await count(`dbos.workflow_status where ${UNFINISHED}`),
      succeeded: await count(`dbos.workflow_status where status = 'SUCCESS'`),
      dead: await count(`dbos.workflow_status where status = 'ERROR'`),
    }),

    storedSteps: () => count('dbos.operation_outputs'),

    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
};
