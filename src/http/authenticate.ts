import { z } from 'zod';
import type { Caller } from '../access/caller.ts';
import { hashSecret } from '../access/secret.ts';
import { findSession, findSessionEnd } from '../access/sessions.ts';
import { roleSchema } from '../core/access/accounts.ts';
import type { Role } from '../core/access/role.ts';
import { type ScopeInput, scopeOf, scopeShape } from '../core/access/scope.ts';
import { SESSION_ENDINGS } from '../core/access/session-endings.ts';
import { LIMITS } from '../core/limits.ts';
import { exactText } from '../core/name.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import { readCookies } from './cookies.ts';

/** Returns the caller who sent a request, or throws an `unauthorized` error. */
export type Authenticate = (request: Request, context: unknown) => Promise<Caller>;

/** One of the host app's own users, and what they may do here. */
export interface Identity extends ScopeInput {
  readonly name: string;
  readonly role: Role;
}

/**
 * Says who sent a request, or gives null to refuse it. It must leave the body unread. `context` is what the handler
 * was given beside the request: under `toNodeListener`, the Node or Express request.
 */
export type Authorize<Context = unknown> = (
  request: Request,
  context: Context,
) => Identity | null | undefined | Promise<Identity | null | undefined>;

const identitySchema = z
  .object({ name: exactText(LIMITS.nameLength - 'user:'.length), role: roleSchema, ...scopeShape })
  // Otherwise a customer whose tenant id is missing by mistake would see every tenant's entries.
  .refine((identity) => !('group' in identity) || identity.group !== undefined, {
    path: ['group'],
    error: 'The group is undefined. For a user who may see every group, leave the field out.',
  });

/** Accepts the stored API tokens, `adminToken` if there is one, and users who have signed in. */
export function byAccounts(reprise: Reprise, adminToken: string | undefined): Authenticate {
  const { engine, tokenVerifier } = reprise[INSIDE];
  const adminHash = adminToken && hashSecret(adminToken);
  return async (request) => {
    // Only the Bearer scheme is read. An Authorization header with another scheme may be meant for a proxy.
    const token = /^Bearer +(.+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
    if (token && adminHash && hashSecret(token) === adminHash) return { kind: 'token', name: 'admin', role: 'admin' };
    // A gateway may add its own token to every request. So if the token is unknown, the session cookie is still
    // checked.
    const caller =
      (token && (await tokenVerifier.verify(token))) ||
      (await findSession(engine.runtime.store, readCookies(reprise, request)));
    if (caller) return caller;
    const ended = await findSessionEnd(engine.runtime.store, readCookies(reprise, request));
    if (ended) throw new RepriseError('unauthorized', SESSION_ENDINGS[ended], { details: { accounts: true, ended } });
    const problem = token ? 'The token is not valid.' : 'Sign in, or use a token.';
    throw new RepriseError('unauthorized', `${problem} Send it as "Authorization: Bearer TOKEN".`, {
      details: { accounts: true },
    });
  };
}

/** Accepts only the users that the host app's `authorize` callback returns. */
export function byCallback(authorize: Authorize): Authenticate {
  return async (request, context) => {
    const identity = await authorize(request, context);
    if (!identity) {
      throw new RepriseError('unauthorized', 'Sign in to the app that hosts Reprise, as a user who may use it.', {
        details: { accounts: false },
      });
    }
    const { data, error } = identitySchema.safeParse(identity);
    if (data) return { kind: 'external', name: data.name, role: data.role, ...scopeOf(data) };
    throw new Error(`authorize must give { name, role } or null.\n${z.prettifyError(error)}`);
  };
}
