import { setTimeout } from 'node:timers/promises';
import { OpenWorkflow } from 'openworkflow';
import { BackendPostgres } from 'openworkflow/postgres';
import { BackendSqlite } from 'openworkflow/sqlite';
import { Counter } from '../counter.ts';
import type { AnalyticsEvent } from '../generate-events.ts';
import { type Connect, type Counts, QUEUE, STEP_CONCURRENCY } from './connection.ts';
import { peerHandler } from './peer-handler.ts';

export const connect: Connect = async (database, { steps = [] }) => {
  const cleanup = new AsyncDisposableStack();
  const backend = database.startsWith('postgres')
    ? await BackendPostgres.connect(database)
    : BackendSqlite.connect(database);
  cleanup.defer(() => backend.stop());
  const client = new OpenWorkflow({ backend });
  const add = (event: AnalyticsEvent): Promise<unknown> => client.runWorkflow({ name: QUEUE }, event);

  async function counts(): Promise<Counts> {
    const { pending, running, completed, failed } = await backend.countWorkflowRuns();
    return { unfinished: pending + running, succeeded: completed, dead: failed };
  }

  return {
    add,
    addMany: (events) => Promise.all(events.map(add)),

    async prepareWorker(task) {
      const handler = peerHandler(task, cleanup);
      const handled = new Counter();
      client.implementWorkflow<AnalyticsEvent, void>({ name: QUEUE }, async ({ input, step }) => {
        for (const name of steps) await step.run({ name }, () => handler(input, 1).then(() => ({ name })));
        handled.add();
      });
      const worker = client.newWorker({ concurrency: STEP_CONCURRENCY });
      return {
        async start() {
          await worker.start();
          cleanup.defer(() => worker.stop());
        },
        async settled(jobs) {
          await handled.reached(jobs);
          for (;;) {
            const askedAt = performance.now();
            if ((await counts()).unfinished === 0) return askedAt;
            await setTimeout(2);
          }
        },
      };
    },

    counts,

    async storedSteps() {
      let stored = 0;
      let after: string | undefined;
      do {
        const { data, pagination } = await backend.listWorkflowRuns({ limit: 100, ...(after && { after }) });
        for (const { id } of data) {
          const attempts = await backend.listStepAttempts({ workflowRunId: id });
          stored += attempts.data.filter(({ status }) => status === 'completed').length;
        }
        after = pagination.next ?? undefined;
      } while (after);
      return stored;
    },

    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
};
