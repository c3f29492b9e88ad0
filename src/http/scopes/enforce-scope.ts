import { requirePlainFilter } from '../../core/access/group-limits.ts';
import { includesJob, includesQueue, isScoped, type Scope } from '../../core/access/scope.ts';
import { parseId } from '../../core/id.ts';
import { nameSchema } from '../../core/name.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import { validate } from '../../core/validate.ts';
import { INSIDE } from '../../library/reprise.ts';
import { requireQueueInScope } from '../../queues/require-queue-in-scope.ts';
import { includesReplay } from '../../replays/replays.ts';
import { causeRows } from '../../store/queries/dlq/causes.ts';
import { readJobLocations } from '../../store/queries/jobs/job-locations.ts';
import { readReplay } from '../../store/queries/replays/replays.ts';
import type { Store } from '../../store/store.ts';
import { filterForViewer } from '../filter-for-viewer.ts';
import { notFound } from '../found.ts';
import type { Call, Route } from '../route.ts';
import { ROUTE_SCOPES, type RouteScope, routeKey } from './route-scopes.ts';

/** Returns how the route is scoped, or undefined for a caller with no scope. Throws if it is closed to this scope. */
export function requireOpenToScope(route: Route, scope: Scope): RouteScope | undefined {
  if (!isScoped(scope)) return undefined;
  const rule = ROUTE_SCOPES.get(routeKey(route));
  if (scope.group !== undefined && !rule?.groupFields)
    throw new RepriseError(
      'forbidden',
      'Your access is limited to one group: you can search, read and replay its entries.',
    );
  if (rule) return rule;
  throw new RepriseError(
    'forbidden',
    'This concerns the whole installation, and your access is limited to some queues.',
  );
}

/** Runs a route for a caller with a scope. What is outside the scope gets the same answer as what does not exist. */
export async function runWithinScope(
  route: Route,
  { check, groupFields = {} }: RouteScope,
  call: Call,
): Promise<object> {
  if (check === 'empty') return { items: [], total: 0 };
  const { caller, query, body, param } = call;
  const { runtime } = call.reprise[INSIDE].engine;
  const { store } = runtime;
  requirePlainFilter(caller, { ...(query as object), ...(body as { filter?: object } | undefined)?.filter });
  if (check === 'queue') await requireQueueInScope(runtime, caller, validate(nameSchema, param('queue'), 'queue name'));
  if (check === 'job' && (await jobsInScope(store, caller, [param('id')])).length === 0) throw notFound('job');
  if (check === 'jobs') {
    const named = query as { ids: readonly string[] };
    named.ids = await jobsInScope(store, caller, named.ids);
  }
  if (check === 'cause') {
    const [cause] = await store.rows(causeRows([validate(nameSchema, param('id'), 'id')]));
    if (!cause || !includesQueue(caller, cause.queue)) throw notFound('cause');
  }
  if (check === 'replay') {
    const replay = await readReplay(store, parseId('replay', param('id')) ?? 0);
    if (!replay || !includesReplay(caller, replay)) throw notFound('replay');
  }
  const value = await route.run(call);
  return caller.group === undefined || value instanceof Response
    ? value
    : (filterForViewer(value, groupFields) as object);
}

async function jobsInScope(store: Store, scope: Scope, ids: readonly string[]): Promise<string[]> {
  const jobs = await readJobLocations(store, ids);
  return jobs
    .filter((job) => includesJob(scope, job) && (job.isEntry || scope.group === undefined))
    .map(({ id }) => id);
}
