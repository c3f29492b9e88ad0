import { Hono } from 'hono';
import { getPath } from 'hono/utils/url';
import { RepriseError } from '../core/reprise-error.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import { allowAnyOrigin, preflight } from './any-origin.ts';
import { type Authorize, byAccounts, byCallback } from './authenticate.ts';
import { refuseCrossSite } from './cross-site.ts';
import { createPanel } from './panel.ts';
import type { Chunks, Incoming } from './read-chunks.ts';
import { respondWithError } from './respond.ts';
import type { Route } from './route.ts';
import { ROUTES } from './routes/index.ts';
import { CLIENT_METRICS_PATH } from './routes/pipelines/events.ts';
import { runRoute } from './run-route.ts';
import { PASSWORDS_OFF, type SignInMethods, withSignOn } from './sign-in-methods.ts';
import { Upload } from './upload.ts';
import { processUploadBudget, type UploadBudget } from './upload-budget.ts';

const ADMIN_ROUTE_ROLES: readonly Route['role'][] = ['viewer', 'operator', 'admin'];

/** Without `authorize`, the built-in accounts decide who gets in. */
interface ApiOptions extends SignInMethods {
  readonly basePath?: string;
  readonly authorize?: Authorize;
  readonly adminToken?: string;
  readonly uploadBudget?: UploadBudget;
  /** Runs after authentication, before each route that needs the role viewer, operator or admin. */
  readonly beforeAdminRoute?: () => Promise<void>;
}

/** What the host knows of a request. */
export interface Mount {
  /** The path at which a framework mounted the handler. It is used when no `basePath` was given. */
  readonly path?: string;
  /** Passed to `authorize` as its second argument. */
  readonly context?: unknown;
}

/**
 * A fetch handler. A host that can read the body's bytes directly passes them as `chunks`, which is much faster than
 * reading the request's web stream.
 */
export type Api = (request: Request, chunks?: Chunks, mount?: Mount) => Response | Promise<Response>;

interface RequestEnv extends Incoming {
  /** The request's path, without the base path. */
  readonly path: string;
  readonly context: unknown;
}

/** The HTTP API and the panel as one fetch handler. */
export function createApi(reprise: Reprise, options: ApiOptions): Api {
  const { basePath, authorize, adminToken, beforeAdminRoute, uploadBudget = processUploadBudget() } = options;
  const { report } = reprise[INSIDE].engine.runtime.events;
  const authenticate = authorize
    ? byCallback(authorize)
    : withSignOn(reprise, byAccounts(reprise, adminToken), options);

  async function serve(route: Route, incoming: RequestEnv, params: Record<string, string>): Promise<Response> {
    const { request, context } = incoming;
    if (route.needsAccounts && authorize)
      throw new RepriseError('not_found', 'The app that hosts Reprise signs its users in and out itself.');
    if (route.needsPasswords && options.passwordSignIn === false) throw new RepriseError('forbidden', PASSWORDS_OFF);
    try {
      if (route.role === 'writeKey') {
        const answer = runRoute(route, { reprise, caller: null, incoming, params });
        return allowAnyOrigin(await answer.catch((error) => respondWithError(error, report)));
      }
      const caller = route.role === 'open' ? null : await authenticate(request, context);
      // A browser sends cookies automatically but never a token, so a request with a token cannot be a forged one from
      // another site.
      if (caller?.kind !== 'token') refuseCrossSite(request);
      if (beforeAdminRoute && ADMIN_ROUTE_ROLES.includes(route.role)) await beforeAdminRoute();
      return await runRoute(route, { reprise, caller, incoming, params, signOn: options.signOn });
    } finally {
      incoming.upload.release();
    }
  }

  const app = new Hono<{ Bindings: RequestEnv }>({ getPath: (_, given) => given?.env?.path ?? '/' });
  for (const route of ROUTES) {
    const patterns = [route.path, ...(route.aliases ?? [])].map((path) => path.replace(/\{(\w+)\}/g, ':$1'));
    app.on(route.method, patterns, (context) => serve(route, context.env, context.req.param()));
    if (route.role === 'writeKey') app.on('options', patterns, ({ req }) => preflight(req.raw));
  }
  app.post(CLIENT_METRICS_PATH, () => allowAnyOrigin(new Response(null, { status: 204 })));
  const panel = createPanel();
  app.notFound(async ({ req: { raw, method, path }, env }) => {
    const file = await panel(raw, path);
    if (file) return file;
    await authenticate(raw, env.context);
    const others = ['GET', 'POST', 'PATCH', 'DELETE'].filter((other) => app.router.match(other, path)[0].length > 0);
    if (others.length === 0)
      throw new RepriseError('not_found', 'There is no such route. /openapi.json lists them all.');
    const refusal = new RepriseError('method_not_allowed', `This route takes ${others.join(' or ')}, not ${method}.`);
    const response = respondWithError(refusal, report);
    response.headers.set('allow', others.join(', '));
    return response;
  });
  app.onError((error) => respondWithError(error, report));

  return (request, chunks = chunksOf(request), mount = {}) => {
    const base = basePath ?? mount.path ?? '';
    const path = pathBelow(base, request);
    if (path !== null)
      return app.fetch(request, { request, chunks, upload: new Upload(uploadBudget), path, context: mount.context });
    const advice = 'Where a router or proxy strips that path, leave out basePath.';
    return respondWithError(new RepriseError('not_found', `Reprise answers under ${base}. ${advice}`), report);
  };
}

/** The stream is locked only once it is read, so that the host can still drain a body that was refused unread. */
function chunksOf({ body }: Request): Chunks {
  return body ? { [Symbol.asyncIterator]: () => body.values({ preventCancel: true }) } : [];
}

/** The request's path without the base path, or null if the request is outside the base path. */
function pathBelow(base: string, request: Request): string | null {
  const path = getPath(request);
  if (base === '') return path;
  // The base path is percent-decoded in the same way as the request's path, so that the two can be compared.
  const prefix = getPath({ url: `http://host${base}` } as Request).replace(/\/+$/, '');
  if (path === prefix) return '/';
  return path.startsWith(`${prefix}/`) ? path.slice(prefix.length) : null;
}
