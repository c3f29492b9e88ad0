import { actorOf, type Caller } from '../access/caller.ts';
import { hasRole } from '../core/access/role.ts';
import { scopeOf } from '../core/access/scope.ts';
import { type ContentFilter, hasContentFilter } from '../core/dlq/content-filter.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { strict, validate } from '../core/validate.ts';
import { WITHIN } from '../dlq/acting.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import { writeAudit } from '../store/queries/access/audit.ts';
import { auditPayloadRead } from './audit-payload-read.ts';
import { filterForViewer } from './filter-for-viewer.ts';
import { readOptions } from './read-body.ts';
import type { Incoming } from './read-chunks.ts';
import { readQuery } from './read-query.ts';
import { respond } from './respond.ts';
import type { Call, Route } from './route.ts';
import { requireOpenToScope, runWithinScope } from './scopes/enforce-scope.ts';
import type { RouteScope } from './scopes/route-scopes.ts';
import { camelValue } from './snake-case.ts';

const NO_BODY = strict({});

interface RouteRequest {
  readonly reprise: Reprise;
  /** Null only on a route that is open or takes a write key. */
  readonly caller: Caller | null;
  readonly incoming: Incoming;
  readonly params: Record<string, string>;
}

interface CheckedRequest extends Pick<Call, 'query' | 'body'> {
  /** Undefined if the caller has no scope. */
  readonly scopeRule: RouteScope | undefined;
}

/** Checks the caller's role, its scope and the request, runs the route, and answers with what that caller may see. */
export async function runRoute(route: Route, routeRequest: RouteRequest): Promise<Response> {
  const { reprise, caller, incoming, params } = routeRequest;
  const { query, body, scopeRule } = await checkRequest(route, routeRequest).catch(async (error) => {
    await auditRefusal(route, routeRequest, error);
    throw error;
  });
  const requireCaller = (): Caller => {
    if (caller === null) throw new Error(`${route.path} is open, so it has no caller`);
    return caller;
  };
  const call: Call = {
    reprise,
    request: incoming.request,
    chunks: incoming.chunks,
    upload: incoming.upload,
    query,
    body,
    param: (name) => params[name] ?? '',
    get caller() {
      return requireCaller();
    },
    get actor() {
      return actorOf(requireCaller());
    },
    get dlq() {
      return reprise.dlq[WITHIN](actorOf(requireCaller()), scopeOf(requireCaller()));
    },
    get schedules() {
      return reprise.schedules[WITHIN](actorOf(requireCaller()), scopeOf(requireCaller()));
    },
  };
  const value = await (scopeRule ? runWithinScope(route, scopeRule, call) : route.run(call));
  if (caller) await auditPayloadRead(route, call, value);
  if (caller?.role !== 'viewer' || value instanceof Response) return respond(value, route.status);
  return respond(filterForViewer(value, route.viewerFields ?? {}) as object, route.status);
}

async function checkRequest(route: Route, { caller, incoming }: RouteRequest): Promise<CheckedRequest> {
  const { role } = route;
  if (role !== 'open' && role !== 'writeKey' && role !== 'any' && !(caller && hasRole(caller.role, role)))
    throw new RepriseError('forbidden', `This needs the role ${role}, and yours is ${caller?.role}.`);
  const scopeRule = requireOpenToScope(route, caller ?? {});
  const query = camelValue(validate(route.query, readQuery(incoming.request.url, route.query), 'query'));
  // A viewer could work out a payload or a response, one character at a time, by seeing which searches match.
  if (hasContentFilter(query as ContentFilter) && !(caller && hasRole(caller.role, 'operator')))
    throw new RepriseError(
      'forbidden',
      `The filters where and text need the role operator, and yours is ${caller?.role}.`,
    );
  if (route.method === 'get' || route.rawBody) return { query, body: undefined, scopeRule };
  return {
    scopeRule,
    query,
    body: camelValue(validate(route.body ?? NO_BODY, await readOptions(incoming, route.exactField), 'request body')),
  };
}

async function auditRefusal(route: Route, { reprise, caller }: RouteRequest, error: unknown): Promise<void> {
  if (!route.auditRefusalsAs || !caller || !(error instanceof RepriseError)) return;
  await writeAudit(reprise[INSIDE].engine.runtime.store, {
    actor: actorOf(caller),
    action: route.auditRefusalsAs,
    outcome: 'refused',
    count: 0,
    // The parser's message quotes the body, which may hold values that viewers must not see.
    message: error.code === 'invalid_json' ? 'The request body is not valid JSON.' : error.message,
  });
}
