import { RepriseError } from '../core/reprise-error.ts';
import { allowAnyOrigin, preflight } from '../http/any-origin.ts';
import type { Api } from '../http/create-api.ts';
import { respond, respondWithError } from '../http/respond.ts';
import { CLIENT_METRICS_PATH, eventRoutes } from '../http/routes/pipelines/events.ts';

/** The paths that Segment's browser client calls from the pages of other sites. */
const EVENT_PATHS = new Set([
  CLIENT_METRICS_PATH,
  ...eventRoutes.flatMap(({ path, aliases = [] }) => [path, ...aliases]),
]);

const pathOf = (request: Request): string => new URL(request.url).pathname;

/** Answers while the server starts or stops. The process is alive, so `/healthz` passes. All else is unavailable. */
export function notServing(stage: 'starting' | 'stopping'): Api {
  const refusal = new RepriseError('unavailable', `Reprise is ${stage}.`);
  return (request) => {
    const path = pathOf(request);
    if (path === '/healthz') return respond({ status: 'ok' });
    const response = respondWithError(refusal, () => {});
    if (!EVENT_PATHS.has(path)) return response;
    // A browser reports a network error in place of the 503 unless the preflight succeeds and the 503 has CORS headers.
    return request.method === 'OPTIONS' ? preflight(request) : allowAnyOrigin(response);
  };
}

/** The health checks of an API, and none of its other routes. */
export function onlyHealthChecks(api: Api): Api {
  const refusal = new RepriseError('not_found', 'This port has only /healthz and /readyz.');
  return (request, chunks) =>
    ['/healthz', '/readyz'].includes(pathOf(request)) ? api(request, chunks) : respondWithError(refusal, () => {});
}
