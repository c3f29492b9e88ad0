import type { SessionEnd } from '../core/access/accounts.ts';
import { RepriseError } from '../core/reprise-error.ts';
import {
  type CookieKind,
  deleteCookieStatement,
  deleteExpiredCookiesStatement,
  insertCookieStatement,
  readCookieUser,
  readSessionEnd,
} from '../store/queries/access/cookies.ts';
import { decodeScope } from '../store/queries/access/stored-scope.ts';
import { readUserNamed, toUser, type UserRow, updateUserStatement } from '../store/queries/access/users.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';
import { auditAccount } from './audit-account.ts';
import { actorOf, type Caller } from './caller.ts';
import { auditFailedSignIn, resetQuotasStatement } from './failed-sign-ins.ts';
import { hashPassword, verifyPassword } from './password.ts';
import { hashSecret, newSecret } from './secret.ts';
import { takeTry } from './throttle.ts';
import { afterNewPassword } from './user-changes.ts';

const DAY_MS = 86_400_000;

export const LIFETIMES_MS: Record<CookieKind, number> = { session: 7 * DAY_MS, device: 365 * DAY_MS };

/** How long a cookie is kept after it has expired, so that a user who comes back can be told so. */
export const KEPT_EXPIRED_MS = 30 * DAY_MS;

/** The secrets that a browser holds. */
export type Cookies = Partial<Record<CookieKind, string>>;

/** A user who has just signed in, and the cookies for the browser to keep. */
export interface SignedIn {
  readonly caller: Caller;
  readonly cookies: Cookies;
}

/**
 * Returns the signed-in user, or null. The database is read on each request, so a change of role or a removal takes
 * effect at once in every process.
 */
export async function findSession(store: Store, cookies: Cookies): Promise<Caller | null> {
  const user = await userOf(store, 'session', cookies);
  return user ? callerOf(user) : null;
}

/** Says why a session that `findSession` refused has ended. Undefined if the request has no session cookie. */
export async function findSessionEnd(store: Store, { session }: Cookies): Promise<SessionEnd | undefined> {
  return session ? readSessionEnd(store, hashSecret(session)) : undefined;
}

/**
 * Signs a user in. An unknown name takes the same time, and gets the same error, as a wrong password, so that nobody
 * can find out which names exist.
 */
export async function signIn(store: Store, name: string, password: string, requestCookies: Cookies): Promise<SignedIn> {
  const [named, ofDevice] = await Promise.all([readUserNamed(store, name), userOf(store, 'device', requestCookies)]);
  const isTrusted = Boolean(named && named.id === ofDevice?.id);
  const refundTry = await takeTry(store, name, isTrusted ? 'device' : 'stranger');
  return retryOnConflict(async (isRepeat) => {
    const user = isRepeat ? await readUserNamed(store, name) : named;
    const isRight = await verifyPassword(password, user?.passwordHash, { isTrusted });
    if (user && isRight)
      return openSession(store, user, 'sign_in', requestCookies, [updateUserStatement(user, {}), refundTry]);
    await auditFailedSignIn(store, user);
    throw new RepriseError('unauthorized', 'The name or the password is wrong.');
  });
}

export async function signOut(store: Store, requestCookies: Cookies): Promise<void> {
  const user = await userOf(store, 'session', requestCookies);
  if (!user || !requestCookies.session) return;
  await store.write([
    deleteCookieStatement(hashSecret(requestCookies.session)),
    await auditOwn(store, user, 'sign_out'),
  ]);
}

/** Ends all the user's sessions, and opens a new one. */
export function changePassword(
  store: Store,
  current: string,
  next: string,
  requestCookies: Cookies,
): Promise<SignedIn> {
  return retryOnConflict(async () => {
    const user = await userOf(store, 'session', requestCookies);
    if (!user) throw new RepriseError('unauthorized', 'Your session has ended. Sign in again.');
    await takeTry(store, user.name, 'session');
    if (!(await verifyPassword(current, user.passwordHash, { isTrusted: true })))
      throw new RepriseError('forbidden', 'The current password is wrong.');
    const passwordHash = await hashPassword(next);
    const statements = [updateUserStatement(user, { passwordHash }), ...afterNewPassword(user)];
    return openSession(store, { ...user, passwordHash }, 'change_password', requestCookies, statements);
  });
}

/**
 * Runs the statements `first`, and replaces the browser's cookies in the same transaction. After `first`, the stored
 * user must match `user`, or the write fails with a conflict.
 */
export async function openSession(
  store: Store,
  user: UserRow,
  action: string,
  requestCookies: Cookies,
  first: readonly Statement[],
): Promise<SignedIn> {
  const now = store.now();
  const cookies = { session: newSecret(), device: newSecret() };
  await store.write([
    ...first,
    updateUserStatement(user, { lastSignInAt: now }),
    deleteExpiredCookiesStatement(user.id, now - KEPT_EXPIRED_MS),
    ...(['session', 'device'] as const).flatMap((kind) => [
      deleteCookieStatement(hashSecret(requestCookies[kind] ?? '')),
      insertCookieStatement(kind, hashSecret(cookies[kind]), user.id, now + LIFETIMES_MS[kind]),
    ]),
    resetQuotasStatement(user),
    await auditOwn(store, user, action),
  ]);
  return { caller: callerOf(user), cookies };
}

async function userOf(store: Store, kind: CookieKind, cookies: Cookies): Promise<UserRow | undefined> {
  const secret = cookies[kind];
  return secret ? readCookieUser(store, kind, hashSecret(secret)) : undefined;
}

function callerOf({ name, role, scope }: UserRow): Caller {
  return { kind: 'user', name, role, ...decodeScope(scope) };
}

function auditOwn(store: Store, user: UserRow, action: string): Promise<Statement> {
  return auditAccount(store, actorOf(callerOf(user)), action, toUser(user));
}
