import { Hono } from 'hono';
import type { Caller } from '../access/caller.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import type { Chunks, Incoming } from './read-body.ts';
import { respondWithError } from './respond.ts';
import type { Route } from './route.ts';
import { ROUTES } from './routes/index.ts';
import { runRoute } from './run-route.ts';

/** Gives whoever sent a request, or null to refuse it. */
export type Authenticate = (request: Request) => Promise<Caller | null>;

/** A fetch handler. A host that has the body's bytes at hand passes them, which costs far less than a web stream. */
export type Api = (request: Request, chunks?: Chunks) => Response | Promise<Response>;

/** The HTTP API as one fetch handler. */
export function createApi(reprise: Reprise, authenticate: Authenticate): Api {
  const { report } = reprise[INSIDE].engine.runtime.events;

  async function requireCaller(request: Request): Promise<Caller> {
    const caller = await authenticate(request);
    if (caller !== null) return caller;
    const problem = request.headers.has('authorization') ? 'The token is not valid.' : 'This route needs a token.';
    throw new RepriseError('unauthorized', `${problem} Send it as "Authorization: Bearer TOKEN".`);
  }

  async function serve(route: Route, incoming: Incoming, params: Record<string, string>): Promise<Response> {
    const caller = route.role === 'open' ? null : await requireCaller(incoming.request);
    return runRoute(route, { reprise, caller, incoming, params });
  }

  const app = new Hono<{ Bindings: Incoming }>();
  const patternOf = ({ path }: Route): string => path.replace(/\{(\w+)\}/g, ':$1');
  for (const route of ROUTES) {
    app.on(route.method, patternOf(route), (context) => serve(route, context.env, context.req.param()));
  }
  app.notFound(async ({ req: { raw, method, path } }) => {
    await requireCaller(raw);
    const others = ['GET', 'POST', 'PATCH', 'DELETE'].filter((other) => app.router.match(other, path)[0].length > 0);
    if (others.length === 0)
      throw new RepriseError('not_found', 'There is no such route. /openapi.json lists them all.');
    const refusal = new RepriseError('method_not_allowed', `This route takes ${others.join(' or ')}, not ${method}.`);
    const response = respondWithError(refusal, report);
    response.headers.set('allow', others.join(', '));
    return response;
  });
  app.onError((error) => respondWithError(error, report));
  return (request, chunks = request.body?.values({ preventCancel: true }) ?? []) =>
    app.fetch(request, { request, chunks });
}
