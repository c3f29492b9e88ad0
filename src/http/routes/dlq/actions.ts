import { z } from 'zod';
import { entrySchema } from '../../../core/dlq/entry-view.ts';
import { jobSummarySchema } from '../../../core/jobs/job-view.ts';
import type { RerunOptions } from '../../../core/steps/rerun.ts';
import { strict } from '../../../core/validate.ts';
import {
  conditionSchema,
  dryRunSchema,
  idsSchema,
  matchingResultSchemas,
  matchingSchema,
  replayMatchingSchema,
  rerunShape,
  retryWaitingResultSchema,
  retryWaitingSchema,
  selectedResultSchema,
  type Verb,
} from '../../../dlq/action-schemas.ts';
import { type Route, route } from '../../route.ts';
import { replayOneRoute } from './replay-one.ts';
import { respondWithPreview } from './respond-with-preview.ts';

const TITLES: Record<Verb, string> = {
  replay: 'Replay',
  discard: 'Discard',
  restore: 'Restore',
  undo: 'Undo the discard of',
  remove: 'Delete for good',
};

function routesOf(verb: Verb): Route[] {
  const removes = verb === 'remove';
  const role = removes ? 'admin' : 'operator';
  return [
    verb === 'replay'
      ? replayOneRoute
      : route({
          method: removes ? 'delete' : 'post',
          path: removes ? '/v1/admin/dlq/{id}' : `/v1/admin/dlq/{id}/${verb}`,
          summary: `${TITLES[verb]} one job`,
          role,
          body: conditionSchema,
          response: removes || verb === 'undo' ? z.union([entrySchema, jobSummarySchema]) : entrySchema,
          run: ({ dlq, param, body }) => dlq[verb](param('id'), body),
        }),
    route({
      method: 'post',
      path: `/v1/admin/dlq/${verb}`,
      summary: `${TITLES[verb]} up to 200 jobs by id`,
      role,
      body: strict({ ids: idsSchema, ...(verb === 'replay' && rerunShape) }),
      response: selectedResultSchema,
      run: ({ dlq, body: { ids, ...options } }) => dlq[`${verb}Many` as 'replayMany'](ids, options as RerunOptions),
    }),
    route({
      method: 'post',
      path: `/v1/admin/dlq/${verb}-matching`,
      summary: `${TITLES[verb]} up to 50,000 entries that match a filter`,
      role,
      auditRefusalsAs: `${verb}_matching`,
      body: verb === 'replay' ? replayMatchingSchema : matchingSchema,
      exactField: 'patch',
      response: z.union([dryRunSchema, matchingResultSchemas[verb]]),
      async run({ dlq, body, redaction }) {
        const result = await dlq[`${verb}Matching` as 'replayMatching'](body);
        return 'preview' in result ? respondWithPreview((await redaction?.hide(result)) ?? result) : result;
      },
    }),
  ];
}

export const actionRoutes: readonly Route[] = [
  ...(Object.keys(TITLES) as Verb[]).flatMap(routesOf),
  route({
    method: 'post',
    path: '/v1/admin/dlq/retry-waiting',
    summary: 'Make the 50 longest-waiting retries due now',
    role: 'operator',
    body: retryWaitingSchema,
    response: retryWaitingResultSchema,
    run: ({ dlq, body }) => dlq.retryWaiting(body),
  }),
];
