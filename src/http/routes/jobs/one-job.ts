import { z } from 'zod';
import { durationWithin, writtenDuration } from '../../../core/duration.ts';
import { keySchema } from '../../../core/jobs/add-options.ts';
import { writtenRunAtSchema } from '../../../core/jobs/due-time.ts';
import { jobChangeSchema } from '../../../core/jobs/job-change.ts';
import { jobProgressSchema, jobSummarySchema } from '../../../core/jobs/job-view.ts';
import { nameSchema } from '../../../core/name.ts';
import { RepriseError } from '../../../core/reprise-error.ts';
import { strict, validate } from '../../../core/validate.ts';
import { findJobSummary, findProgress } from '../../../dlq/search.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { requireQueue } from '../../../queues/queues.ts';
import { WaitingJobs } from '../../../queues/waiting-jobs.ts';
import { found } from '../../found.ts';
import { type Call, type Route, route } from '../../route.ts';
import { JOB_FIELDS, JOB_PROGRESS_FIELDS } from '../../viewer-fields.ts';

const byKey = strict({ key: keySchema.describe('The key that the job was added with') });
const cancelled = z.object({
  id: z.string().nullable(),
  cancelled: z.boolean().describe('False if there was nothing to cancel'),
});

export const oneJobRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/v1/admin/jobs/{id}/progress',
    summary: 'What the attempt in flight has reported',
    role: 'viewer',
    response: jobProgressSchema,
    viewerFields: JOB_PROGRESS_FIELDS,
    run: ({ reprise, param }) => found('job', findProgress(reprise[INSIDE].engine.runtime.store, param('id'))),
  }),
  route({
    method: 'get',
    path: '/v1/admin/jobs/{id}/result',
    summary: 'Wait for a job to succeed, and get its result',
    role: 'operator',
    query: strict({
      timeout: durationWithin(writtenDuration, '0ms', '30s').optional().describe('How long to wait. Default: 0s'),
    }),
    response: z.object({ id: z.string(), result: z.unknown() }),
    async run({ reprise, param, query, request }) {
      const { runtime, results } = reprise[INSIDE].engine;
      const { id, queue } = await found('job', findJobSummary(runtime.store, param('id')));
      const { signal } = request;
      const result = await results.wait(queue, id, { timeout: query.timeout ?? 0, signal }).catch((error) => {
        throw signal.aborted ? new RepriseError('timed_out', 'The client stopped waiting.') : error;
      });
      return { id, result: result ?? null };
    },
  }),
  route({
    method: 'patch',
    path: '/v1/admin/jobs/{id}',
    summary: 'Change when a queued job runs, or its priority',
    role: 'operator',
    body: jobChangeSchema(writtenRunAtSchema),
    response: jobSummarySchema,
    run: (call) => waitingJobsOf(call).update(call.param('id'), call.body),
  }),
  route({
    method: 'post',
    path: '/v1/admin/jobs/{id}/cancel',
    summary: 'Discard a job, but only if it has not started',
    role: 'operator',
    response: cancelled,
    run: async (call) => ({ id: call.param('id'), cancelled: await waitingJobsOf(call).cancel(call.param('id')) }),
  }),
  route({
    method: 'get',
    path: '/v1/admin/queues/{queue}/find',
    summary: 'The job that holds a key',
    role: 'viewer',
    query: byKey,
    response: jobSummarySchema,
    viewerFields: JOB_FIELDS,
    async run(call) {
      const id = await waitingJobsOf(call).idOfKey(await queueOf(call), call.query.key);
      if (id === null) throw new RepriseError('not_found', 'No job holds this key.');
      return found('job', findJobSummary(call.reprise[INSIDE].engine.runtime.store, id));
    },
  }),
  route({
    method: 'post',
    path: '/v1/admin/queues/{queue}/cancel',
    summary: 'Discard the job that holds a key, but only if it has not started',
    role: 'operator',
    body: byKey,
    response: cancelled,
    async run(call) {
      const id = await waitingJobsOf(call).cancelKey(await queueOf(call), call.body.key);
      return { id, cancelled: id !== null };
    },
  }),
];

function waitingJobsOf({ reprise, actor }: Call): WaitingJobs {
  return new WaitingJobs(reprise[INSIDE], actor);
}

/** A misspelt name is refused. Otherwise it would look like a queue in which no job has the key. */
async function queueOf({ reprise, param }: Call): Promise<string> {
  const name = validate(nameSchema, param('queue'), 'queue name');
  await requireQueue(reprise[INSIDE].engine.runtime, name);
  return name;
}
