import sql, { type Sql } from 'sql-template-tag';
import type { Token } from '../../../core/access/accounts.ts';
import { formatId, parseId } from '../../../core/id.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

interface TokenRow extends Pick<Token, 'name' | 'role'> {
  readonly id: number;
  readonly createdAt: number;
  readonly lastUsedAt: number | null;
}

function selectTokens(rest: Sql): Statement<TokenRow> {
  return {
    sql: sql`select id, name, role, created_at as "createdAt", last_used_at as "lastUsedAt" from reprise_tokens ${rest}`,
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
export function insertTokenStatement({ id, name, role, createdAt }: TokenRow, hash: string): Statement {
  return {
    mustMatch: true,
    sql: sql`
      insert into reprise_tokens (id, name, role, hash, created_at)
      values (${id}, ${name}, ${role}, ${hash}, ${createdAt}) on conflict do nothing`,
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

export function toToken({ id, name, role, createdAt, lastUsedAt }: TokenRow): Token {
  return {
    id: formatId('token', id),
    name,
    role,
    createdAt: new Date(createdAt),
    lastUsedAt: lastUsedAt === null ? null : new Date(lastUsedAt),
  };
}
