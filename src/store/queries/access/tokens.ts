import sql, { type Sql } from 'sql-template-tag';
import type { Token } from '../../../core/access/accounts.ts';
import { formatId, parseId } from '../../../core/id.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { showScope } from './stored-scope.ts';

export interface TokenRow extends Pick<Token, 'name' | 'role'> {
  /** From `encodeScope`. */
  readonly scope: string;
  readonly expiresAt: number | null;
  readonly id: number;
  readonly createdAt: number;
  readonly lastUsedAt: number | null;
}

function selectTokens(rest: Sql): Statement<TokenRow> {
  return {
    sql: sql`
      select id, name, role, scope, created_at as "createdAt", last_used_at as "lastUsedAt", expires_at as "expiresAt"
      from reprise_tokens ${rest}`,
  };
}

export function readTokens(store: Store): Promise<TokenRow[]> {
  return store.rows(selectTokens(sql`order by created_at, id`));
}

export async function readToken(store: Store, idOrName: string): Promise<TokenRow | undefined> {
  const id = parseId('token', idOrName);
  return (await store.rows(selectTokens(id === null ? sql`where name = ${idOrName}` : sql`where id = ${id}`)))[0];
}

export async function readTokenByHash(store: Store, hash: string): Promise<TokenRow | undefined> {
  return (await store.rows(selectTokens(sql`where hash = ${hash}`)))[0];
}

/** A `Conflict` if the name is taken. */
export function insertTokenStatement(
  { id, name, role, scope, createdAt, expiresAt }: TokenRow,
  hash: string,
): Statement {
  return {
    mustMatch: true,
    sql: sql`
      insert into reprise_tokens (id, name, role, scope, hash, created_at, expires_at)
      values (${id}, ${name}, ${role}, ${scope}, ${hash}, ${createdAt}, ${expiresAt}) on conflict do nothing`,
  };
}

/** A `Conflict` if the installation's first token has ever been made. */
export const CLAIM_FIRST_TOKEN: Statement = {
  mustMatch: true,
  sql: sql`insert into reprise_settings (name, value) values ('first_token', 'made') on conflict do nothing`,
};

export function deleteTokenStatement(id: number): Statement {
  return { mustMatch: true, sql: sql`delete from reprise_tokens where id = ${id}` };
}

export async function writeTokenUse(store: Store, id: number): Promise<void> {
  await store.write([{ sql: sql`update reprise_tokens set last_used_at = ${store.now()} where id = ${id}` }]);
}

export function toToken({ id, name, role, scope, createdAt, lastUsedAt, expiresAt }: TokenRow): Token {
  return {
    id: formatId('token', id),
    name,
    role,
    ...showScope(scope),
    createdAt: new Date(createdAt),
    expiresAt: expiresAt === null ? null : new Date(expiresAt),
    lastUsedAt: lastUsedAt === null ? null : new Date(lastUsedAt),
  };
}
