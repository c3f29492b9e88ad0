import sql from 'sql-template-tag';
import type { SessionEnd } from '../../../core/access/accounts.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { selectUsers, type UserRow } from './users.ts';

/** A `session` signs its user in. A `device` only marks a browser in which the user once signed in. */
export type CookieKind = 'session' | 'device';

/** The user of a cookie that has not expired. */
export async function readCookieUser(store: Store, kind: CookieKind, hash: string): Promise<UserRow | undefined> {
  const owner = sql`
    select user_id from reprise_cookies where hash = ${hash} and kind = ${kind} and expires_at > ${store.now()}`;
  return (await store.rows(selectUsers(sql`where id = (${owner})`)))[0];
}

/**
 * The kind that a session's row gets when a password change ends the session. The row is kept only to tell the user why
 * they were signed out.
 */
const PASSWORD_CHANGED = 'password_changed';

/** The reason why a session cookie is no longer valid. */
export async function readSessionEnd(store: Store, hash: string): Promise<SessionEnd> {
  const [row] = await store.rows<{ kind: string }>({ sql: sql`select kind from reprise_cookies where hash = ${hash}` });
  if (row?.kind === PASSWORD_CHANGED) return 'password_changed';
  return row?.kind === 'session' ? 'expired' : 'revoked';
}

export function insertCookieStatement(kind: CookieKind, hash: string, userId: number, expiresAt: number): Statement {
  return {
    sql: sql`
      insert into reprise_cookies (hash, kind, user_id, expires_at) values (${hash}, ${kind}, ${userId}, ${expiresAt})`,
  };
}

export function deleteCookieStatement(hash: string): Statement {
  return { sql: sql`delete from reprise_cookies where hash = ${hash}` };
}

export function deleteExpiredCookiesStatement(userId: number, expiredBy: number): Statement {
  return { sql: sql`delete from reprise_cookies where user_id = ${userId} and expires_at <= ${expiredBy}` };
}

/** Ends a user's sessions because the password has changed. */
export function endSessionsStatement(userId: number): Statement {
  return {
    sql: sql`update reprise_cookies set kind = ${PASSWORD_CHANGED} where user_id = ${userId} and kind = 'session'`,
  };
}
