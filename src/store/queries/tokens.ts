import sql from 'sql-template-tag';
import type { Role } from '../../core/role.ts';
import { unlessConflict } from '../retry-on-conflict.ts';
import type { Store } from '../store.ts';

export interface StoredToken {
  readonly name: string;
  readonly role: Role;
}

export async function readToken(store: Store, hash: string): Promise<StoredToken | null> {
  const [token] = await store.rows<StoredToken>({
    sql: sql`select name, role from reprise_tokens where hash = ${hash}`,
  });
  return token ?? null;
}

/** Stores the installation's first token. Returns false, and stores nothing, if one has ever been made. */
export async function insertFirstToken(store: Store, { name, role }: StoredToken, hash: string): Promise<boolean> {
  const once = sql`insert into reprise_settings (name, value) values ('first_token', 'made') on conflict do nothing`;
  const insert = sql`
    insert into reprise_tokens (id, name, role, hash, created_at)
    values (${await store.otherIds.take()}, ${name}, ${role}, ${hash}, ${store.now()})`;
  return unlessConflict(store.write([{ mustMatch: true, sql: once }, { sql: insert }]));
}
