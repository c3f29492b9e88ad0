import { actorOf } from '../access/caller.ts';
import { hasRole } from '../core/access/role.ts';
import { type ContentFilter, hasContentFilter } from '../core/dlq/content-filter.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { strict, validate } from '../core/validate.ts';
import { INSIDE } from '../library/reprise.ts';
import { writeAudit } from '../store/queries/access/audit.ts';
import { auditPayloadRead } from './audit-payload-read.ts';
import { filterForViewer } from './filter-for-viewer.ts';
import { readOptions } from './read-body.ts';
import { readQuery } from './read-query.ts';
import { Redaction } from './redaction/redaction.ts';
import { respond } from './respond.ts';
import type { Call, Route } from './route.ts';
import { RouteCall, type RouteRequest } from './route-call.ts';
import { requireOpenToScope, runWithinScope } from './scopes/enforce-scope.ts';
import type { RouteScope } from './scopes/route-scopes.ts';
import { camelValue } from './snake-case.ts';

const NO_BODY = strict({});

interface CheckedRequest extends Pick<Call, 'query' | 'body' | 'redaction'> {
  /** Undefined if the caller has no scope. */
  readonly scopeRule: RouteScope | undefined;
}

/** Checks the caller's role, its scope and the request, runs the route, and answers with what that caller may see. */
export async function runRoute(route: Route, routeRequest: RouteRequest): Promise<Response> {
  const { caller } = routeRequest;
  const checked = await checkRequest(route, routeRequest).catch(async (error) => {
    await auditRefusal(route, routeRequest, error);
    throw error;
  });
  const { scopeRule, redaction } = checked;
  const call = new RouteCall(routeRequest, checked);
  const running = scopeRule ? runWithinScope(route, scopeRule, call) : route.run(call);
  const value = await (redaction ? redaction.hideIn(running) : running);
  if (caller) await auditPayloadRead(route, call, value);
  if (caller?.role !== 'viewer' || value instanceof Response) return respond(value, route.status);
  return respond(filterForViewer(value, route.viewerFields ?? {}) as object, route.status);
}

async function checkRequest(
  route: Route,
  { reprise, caller, incoming, params }: RouteRequest,
): Promise<CheckedRequest> {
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
  const body =
    route.method === 'get' || route.rawBody
      ? undefined
      : camelValue(validate(route.body ?? NO_BODY, await readOptions(incoming, route.exactField), 'request body'));
  // Adding a job answers with nothing of its contents.
  if (role === 'producer' || !Redaction.appliesTo(caller)) return { query, body, scopeRule, redaction: undefined };
  const { runtime } = reprise[INSIDE].engine;
  return {
    query,
    body,
    scopeRule,
    redaction: await Redaction.check(runtime, caller, { path: route.path, params, query, body }),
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
