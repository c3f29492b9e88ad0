import { auditSearchSchema } from '../../../core/access/audit-search.ts';
import { auditItemSchema } from '../../../core/access/audit-view.ts';
import { hasRole } from '../../../core/access/role.ts';
import { entryDetailSchema, entryPageSchema } from '../../../core/dlq/entry-view.ts';
import { jobSearchSchema, searchSchema } from '../../../core/dlq/filter.ts';
import { parseId } from '../../../core/id.ts';
import { jobDetailSchema, jobSummarySchema } from '../../../core/jobs/job-view.ts';
import { NO_PLACEMENT } from '../../../core/jobs/placement.ts';
import { listOf } from '../../../core/list.ts';
import { statsSchema } from '../../../core/queues/queue-view.ts';
import { RepriseError } from '../../../core/reprise-error.ts';
import { findJobSummary } from '../../../dlq/search.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { statsRequestSchema } from '../../../stats/stats.ts';
import { found } from '../../found.ts';
import { jsonText } from '../../respond.ts';
import { type Route, route } from '../../route.ts';
import {
  AUDIT_FIELDS,
  ENTRY_DETAIL_FIELDS,
  ENTRY_PAGE_FIELDS,
  JOB_DETAIL_FIELDS,
  JOB_FIELDS,
  listFields,
  STATS_FIELDS,
} from '../../viewer-fields.ts';

export const readingRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/v1/jobs/{id}',
    summary: "A job's status",
    role: 'any',
    response: jobSummarySchema,
    viewerFields: JOB_FIELDS,
    async run({ reprise, caller, param }) {
      const job = await found('job', findJobSummary(reprise[INSIDE].engine.runtime.store, param('id')));
      // A producer or a worker can ask about any id, and these two are often taken from the payload.
      return caller.role === 'producer' || caller.role === 'worker' ? { ...job, ...NO_PLACEMENT } : job;
    },
  }),
  route({
    method: 'get',
    path: '/v1/admin/jobs',
    summary: 'Find jobs in any status, newest first',
    role: 'viewer',
    query: jobSearchSchema,
    response: listOf(jobSummarySchema),
    viewerFields: listFields(JOB_FIELDS),
    async run({ dlq, caller, query }) {
      // A viewer could work out a payload, one character at a time, by seeing which searches match.
      if (query.q !== undefined && parseId('job', query.q) === null && !hasRole(caller.role, 'operator'))
        throw new RepriseError('forbidden', "Searching inside payloads needs the role operator. Give a job's id as q.");
      return dlq.jobs(query);
    },
  }),
  route({
    method: 'get',
    path: '/v1/admin/jobs/{id}',
    summary: 'One job, with its payload and history',
    role: 'viewer',
    response: jobDetailSchema,
    viewerFields: JOB_DETAIL_FIELDS,
    run: ({ reprise, param }) => found('job', reprise.job(param('id'))),
  }),
  route({
    method: 'get',
    path: '/v1/admin/jobs/{id}/payload',
    summary: "A job's payload, byte for byte",
    role: 'operator',
    response: jobDetailSchema.shape.payload,
    async run({ reprise, param, redaction }) {
      const job = await found('job', reprise.job(param('id')));
      return jsonText(((await redaction?.hide(job)) ?? job).payloadText);
    },
  }),
  route({
    method: 'get',
    path: '/v1/admin/dlq',
    summary: 'Find entries, latest failure first',
    role: 'viewer',
    query: searchSchema,
    response: entryPageSchema,
    viewerFields: ENTRY_PAGE_FIELDS,
    run: ({ dlq, query }) => dlq.search(query),
  }),
  route({
    method: 'get',
    path: '/v1/admin/dlq/stats',
    summary: 'How many jobs are in each status',
    role: 'viewer',
    query: statsRequestSchema,
    response: statsSchema,
    viewerFields: STATS_FIELDS,
    run: ({ dlq, query }) => dlq.stats(query),
  }),
  route({
    method: 'get',
    path: '/v1/admin/dlq/{id}',
    summary: 'One entry, with its payload and history',
    role: 'viewer',
    response: entryDetailSchema,
    viewerFields: ENTRY_DETAIL_FIELDS,
    run: ({ dlq, param }) => found('entry', dlq.get(param('id'))),
  }),
  route({
    method: 'get',
    path: '/v1/admin/audit',
    summary: 'Operator actions, latest first',
    role: 'viewer',
    query: auditSearchSchema,
    response: listOf(auditItemSchema),
    viewerFields: listFields(AUDIT_FIELDS),
    run: ({ dlq, query }) => dlq.audit(query),
  }),
];
