import { RepriseError } from '../core/reprise-error.ts';
import type { Api } from '../http/create-api.ts';
import { respond, respondWithError } from '../http/respond.ts';

const pathOf = (request: Request): string => new URL(request.url).pathname;

/** Answers while the server starts or stops. The process is alive, so `/healthz` passes. All else is unavailable. */
export function notServing(stage: 'starting' | 'stopping'): Api {
  const refusal = new RepriseError('unavailable', `Reprise is ${stage}.`);
  return (request) =>
    pathOf(request) === '/healthz' ? respond({ status: 'ok' }) : respondWithError(refusal, () => {});
}

/** The health checks of an API, and none of its other routes. */
export function onlyHealthChecks(api: Api): Api {
  const refusal = new RepriseError('not_found', 'This port has only /healthz and /readyz.');
  return (request, chunks) =>
    ['/healthz', '/readyz'].includes(pathOf(request)) ? api(request, chunks) : respondWithError(refusal, () => {});
}
