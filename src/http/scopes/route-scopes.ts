import type { ViewerFields } from '../filter-for-viewer.ts';
import type { Route } from '../route.ts';
import { CALLER_FIELDS } from '../viewer-fields.ts';
import { GROUP_REPLIES } from './group-fields.ts';

/**
 * How a route keeps a caller within a scope:
 * - `queue`, `job`, `cause`, `replay`: the one that the path names must be in the scope.
 * - `jobs`: the jobs outside the scope are taken out of the query's `ids`.
 * - `narrowed`: the route passes the scope on, as `call.dlq` and `call.schedules` do.
 * - `empty`: it lists things that are in no scope, so the list is empty.
 * - `unrelated`: it neither tells of a queue nor changes one.
 */
export type ScopeCheck = 'queue' | 'job' | 'jobs' | 'cause' | 'replay' | 'narrowed' | 'empty' | 'unrelated';

export interface RouteScope {
  readonly check: ScopeCheck;
  /** The fields of the reply that a caller with a group may see. Without it, the route is closed to such a caller. */
  readonly groupFields?: ViewerFields;
}

const CHECKS: Record<ScopeCheck, readonly string[]> = {
  queue: [
    'POST /v1/queues/{queue}/jobs',
    'POST /v1/queues/{queue}/failures',
    ...['claim', 'renew', 'settle'].map((verb) => `POST /v1/queues/{queue}/${verb}`),
    'GET /v1/admin/queues/{queue}',
    'DELETE /v1/admin/queues/{queue}',
    ...['find', 'groups', 'groups/state', 'blocked-keys'].map((end) => `GET /v1/admin/queues/{queue}/${end}`),
    ...['cancel', 'pause', 'resume', 'groups/pause', 'groups/resume'].map(
      (end) => `POST /v1/admin/queues/{queue}/${end}`,
    ),
  ],
  job: [
    'GET /v1/jobs/{id}',
    ...['', '/payload', '/progress', '/result'].map((end) => `GET /v1/admin/jobs/{id}${end}`),
    'PATCH /v1/admin/jobs/{id}',
    'POST /v1/admin/jobs/{id}/cancel',
    'GET /v1/admin/dlq/{id}',
    'DELETE /v1/admin/dlq/{id}',
    ...['replay', 'discard', 'restore', 'undo'].map((verb) => `POST /v1/admin/dlq/{id}/${verb}`),
  ],
  jobs: ['GET /v1/admin/payload-values'],
  cause: ['GET /v1/admin/dlq/causes/{id}', 'GET /v1/admin/dlq/causes/{id}/clues'],
  replay: [
    'GET /v1/admin/replays/{id}',
    ...['pause', 'resume', 'cancel'].map((verb) => `POST /v1/admin/replays/{id}/${verb}`),
  ],
  narrowed: [
    'GET /metrics',
    ...['dlq', 'dlq/stats', 'dlq/causes', 'dlq/export'].map((path) => `GET /v1/admin/${path}`),
    ...['jobs', 'queues', 'workers', 'replays', 'insights', 'audit'].map((path) => `GET /v1/admin/${path}`),
    ...['replay', 'discard', 'restore', 'undo', 'remove'].flatMap((verb) => [
      `POST /v1/admin/dlq/${verb}`,
      `POST /v1/admin/dlq/${verb}-matching`,
    ]),
    'POST /v1/admin/dlq/retry-waiting',
    'POST /v1/admin/dlq/edit',
    'POST /v1/admin/erase',
    ...['GET', 'POST'].map((method) => `${method} /v1/admin/schedules`),
    ...['GET', 'PATCH', 'DELETE'].map((method) => `${method} /v1/admin/schedules/{name}`),
    'GET /v1/admin/schedules/{name}/history',
    ...['pause', 'resume', 'run'].map((verb) => `POST /v1/admin/schedules/{name}/${verb}`),
  ],
  empty: ['GET /v1/admin/channels', 'GET /v1/admin/notifications'],
  unrelated: ['GET /v1/session', 'DELETE /v1/session', 'POST /v1/password', 'GET /v1/admin/cron'],
};

const OPEN_TO_GROUPS: Record<string, ViewerFields> = {
  'GET /v1/session': CALLER_FIELDS,
  'DELETE /v1/session': CALLER_FIELDS,
  'POST /v1/password': CALLER_FIELDS,
  'GET /v1/jobs/{id}': GROUP_REPLIES.job,
  'GET /v1/admin/jobs/{id}': GROUP_REPLIES.jobDetail,
  // This reply is the payload itself, which has no fields to hide.
  'GET /v1/admin/jobs/{id}/payload': {},
  'GET /v1/admin/payload-values': GROUP_REPLIES.payloadValues,
  'GET /v1/admin/dlq': GROUP_REPLIES.entryPage,
  'GET /v1/admin/dlq/{id}': GROUP_REPLIES.entryDetail,
  'POST /v1/admin/dlq/{id}/replay': GROUP_REPLIES.entry,
  'POST /v1/admin/dlq/replay': GROUP_REPLIES.selected,
  'POST /v1/admin/dlq/replay-matching': GROUP_REPLIES.matching,
};

/** The routes that a caller with a scope may use, by `routeKey`. Every other route, a new one too, is closed to it. */
export const ROUTE_SCOPES: ReadonlyMap<string, RouteScope> = new Map(
  Object.entries(CHECKS).flatMap(([check, keys]) =>
    keys.map((key) => [key, { check: check as ScopeCheck, groupFields: OPEN_TO_GROUPS[key] }] as const),
  ),
);

export function routeKey({ method, path }: Pick<Route, 'method' | 'path'>): string {
  return `${method.toUpperCase()} ${path}`;
}
