import sql, { type Sql } from 'sql-template-tag';
import { foldName, type User } from '../../../core/access/accounts.ts';
import { formatId, parseId } from '../../../core/id.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { showScope } from './stored-scope.ts';

export interface UserRow extends Pick<User, 'name' | 'role'> {
  readonly id: number;
  readonly passwordHash: string;
  /** From `encodeScope`. */
  readonly scope: string;
  readonly createdAt: number;
  readonly lastSignInAt: number | null;
}

/**
 * The first statement of each write that adds, changes or removes a user. It locks one row, so such writes run one at a
 * time on PostgreSQL too. Otherwise the last two admins could be removed at once, because each write would see that the
 * other admin remains.
 */
export const LOCK_USERS: Statement = {
  sql: sql`insert into reprise_settings (name, value) values ('users', 'lock') on conflict (name) do update set value = 'lock'`,
};

export function selectUsers(rest: Sql): Statement<UserRow> {
  return {
    sql: sql`
      select id, name, role, scope, password_hash as "passwordHash", created_at as "createdAt",
        last_sign_in_at as "lastSignInAt"
      from reprise_users ${rest}`,
  };
}

export function readUsers(store: Store): Promise<UserRow[]> {
  return store.rows(selectUsers(sql`order by folded`));
}

export async function readUserNamed(store: Store, name: string): Promise<UserRow | undefined> {
  return (await store.rows(selectUsers(sql`where folded = ${foldName(name)}`)))[0];
}

export async function readUser(store: Store, idOrName: string): Promise<UserRow | undefined> {
  const id = parseId('user', idOrName);
  return id === null ? readUserNamed(store, idOrName) : (await store.rows(selectUsers(sql`where id = ${id}`)))[0];
}

/** A `Conflict` if the name is taken. */
export function insertUserStatement({ id, name, role, scope, passwordHash, createdAt }: UserRow): Statement {
  return {
    mustMatch: true,
    sql: sql`
      insert into reprise_users (id, name, folded, role, scope, password_hash, created_at)
      values (${id}, ${name}, ${foldName(name)}, ${role}, ${scope}, ${passwordHash}, ${createdAt}) on conflict do nothing`,
  };
}

/** A `Conflict` if the user's role, scope or password is no longer as it was read. */
export function updateUserStatement(
  was: UserRow,
  { role, scope, passwordHash, lastSignInAt }: Partial<UserRow>,
): Statement {
  return {
    mustMatch: true,
    sql: sql`
      update reprise_users set role = ${role ?? was.role}, password_hash = ${passwordHash ?? was.passwordHash},
        scope = ${scope ?? was.scope}, last_sign_in_at = coalesce(${lastSignInAt ?? null}, last_sign_in_at)
      where id = ${was.id} and role = ${was.role} and scope = ${was.scope} and password_hash = ${was.passwordHash}`,
  };
}

export function deleteUserStatements({ id, role, scope }: UserRow): Statement[] {
  return [
    { mustMatch: true, sql: sql`delete from reprise_users where id = ${id} and role = ${role} and scope = ${scope}` },
    { sql: sql`delete from reprise_cookies where user_id = ${id}` },
  ];
}

export function toUser({ id, name, role, scope, createdAt, lastSignInAt }: UserRow): User {
  return {
    id: formatId('user', id),
    name,
    role,
    ...showScope(scope),
    createdAt: new Date(createdAt),
    lastSignInAt: lastSignInAt === null ? null : new Date(lastSignInAt),
  };
}
