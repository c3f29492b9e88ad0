import { z } from 'zod';
import { causeInfoSchema } from '../../../core/dlq/cause-view.ts';
import { cluesSchema } from '../../../core/dlq/clue-view.ts';
import { listOf } from '../../../core/list.ts';
import { insightsRequestSchema, insightsSchema } from '../../../core/stats/insights-view.ts';
import { causesRequestSchema } from '../../../dlq/causes.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { found } from '../../found.ts';
import { type Route, route } from '../../route.ts';
import { CAUSE_FIELDS, INSIGHTS_FIELDS, listFields } from '../../viewer-fields.ts';

export const observingRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/v1/admin/dlq/causes',
    summary: 'Why entries failed, grouped, with the cause that has the most first',
    role: 'viewer',
    query: causesRequestSchema,
    response: listOf(causeInfoSchema),
    viewerFields: listFields(CAUSE_FIELDS),
    run: ({ dlq, query }) => dlq.causes(query),
  }),
  route({
    method: 'get',
    path: '/v1/admin/dlq/causes/{id}',
    summary: 'One cause, with its counts and trend',
    role: 'viewer',
    response: causeInfoSchema,
    viewerFields: CAUSE_FIELDS,
    run: ({ dlq, param }) => found('cause', dlq.getCause(param('id'))),
  }),
  route({
    method: 'get',
    path: '/v1/admin/dlq/causes/{id}/clues',
    summary: "What a cause's payloads have in common that the queue's successes do not",
    role: 'operator',
    response: cluesSchema,
    run: ({ dlq, param }) => dlq.clues(param('id')),
  }),
  route({
    method: 'get',
    path: '/v1/admin/insights',
    summary: 'Throughput, error and recovery rates and durations over time, by queue and step',
    role: 'viewer',
    query: insightsRequestSchema,
    response: insightsSchema,
    viewerFields: INSIGHTS_FIELDS,
    run: ({ dlq, query }) => dlq.insights(query),
  }),
  route({
    method: 'get',
    path: '/metrics',
    summary: "Every queue's metrics, in Prometheus's text format",
    role: 'viewer',
    response: z.string(),
    async run({ reprise, caller }) {
      const { renderMetrics } = await import('../../../stats/metrics.ts');
      const { text, contentType } = await renderMetrics(reprise[INSIDE].engine, caller);
      return new Response(text, { headers: { 'content-type': contentType, 'cache-control': 'no-store' } });
    },
  }),
];
