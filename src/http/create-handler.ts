import { z } from 'zod';
import { SignOn } from '../access/sign-on/sign-on.ts';
import { NEEDS_OIDC, type OidcOptions, oidcSchema } from '../core/access/oidc-options.ts';
import { functionSchema, strict, validate } from '../core/validate.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import type { Authorize } from './authenticate.ts';
import { type Api, createApi } from './create-api.ts';

/** Where the handler is mounted, and who gets in: either `authorize` or `accounts` must be given. */
export type HandlerOptions<Context = unknown> = {
  /** The path that requests arrive under, such as `/ops`. Leave it out under Express, or where a router strips it. */
  basePath?: string | undefined;
} & (
  | {
      authorize: Authorize<Context>;
      accounts?: undefined;
      adminToken?: undefined;
      oidc?: undefined;
      passwordSignIn?: undefined;
    }
  | {
      /** Uses Reprise's own users and API tokens. */
      accounts: true;
      /** One more admin token, which is not stored. */
      adminToken?: string | undefined;
      /** Single sign-on. It needs the panel's address as the instance's `publicUrl`. */
      oidc?: OidcOptions | undefined;
      /** False leaves only single sign-on and tokens. Default true. */
      passwordSignIn?: boolean | undefined;
      authorize?: undefined;
    }
);

/** A fetch handler. `context` is passed on to `authorize`. */
export type HttpHandler<Context = unknown> = (request: Request, context?: Context) => Promise<Response>;

const optionsSchema = strict({
  basePath: z
    .string()
    .regex(/^(\/[^?#]*)?$/, 'must be a path that starts with "/"')
    .optional(),
  authorize: functionSchema<Authorize>().optional(),
  accounts: z.literal(true).optional(),
  adminToken: z.string().optional(),
  oidc: oidcSchema.optional(),
  passwordSignIn: z.boolean().optional(),
})
  .refine(
    ({ authorize, accounts }) => Boolean(authorize) !== Boolean(accounts),
    'say who gets in, with either an authorize(request) callback or accounts: true',
  )
  .refine(({ authorize, adminToken }) => !(authorize && adminToken), 'adminToken goes with accounts: true')
  .refine(({ authorize, oidc }) => !(authorize && oidc), 'oidc goes with accounts: true')
  .refine(({ oidc, passwordSignIn }) => oidc || passwordSignIn !== false, {
    path: ['passwordSignIn'],
    error: NEEDS_OIDC,
  });

const apis = new WeakMap<object, Api>();

/** The HTTP API and the panel as one fetch handler, which mounts under any path. */
export function createHandler<Context = unknown>(
  reprise: Reprise,
  options: HandlerOptions<Context>,
): HttpHandler<Context> {
  const { oidc, ...settings } = validate(optionsSchema, options ?? {}, 'handler options');
  const api = createApi(reprise, { ...settings, signOn: oidc && new SignOn(reprise[INSIDE].engine.runtime, oidc) });
  const handler: HttpHandler<Context> = async (request, context) => api(request, undefined, { context });
  apis.set(handler, api);
  return handler;
}

/**
 * Returns the API behind a handler from `createHandler`, which can take a body's bytes directly. Any other handler,
 * such as a user's wrapper around ours, is called with the plain request.
 */
export function apiOf<Context>(handler: HttpHandler<Context>): Api {
  return apis.get(handler) ?? ((request, _, mount) => handler(request, mount?.context as Context));
}
