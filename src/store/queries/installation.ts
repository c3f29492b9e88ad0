import sql from 'sql-template-tag';
import type { Statement } from '../statement.ts';
import type { Store } from '../store.ts';

/** A random name for this database, made at its first use. It keeps delivery ids apart from any other's. */
export async function readInstallationId(store: Store): Promise<string> {
  const fresh = crypto.randomUUID().slice(-12);
  const read: Statement<{ value: string }> = {
    sql: sql`select value from reprise_settings where name = 'installation'`,
  };
  const [, [row]] = await store.write([
    { sql: sql`insert into reprise_settings (name, value) values ('installation', ${fresh}) on conflict do nothing` },
    read,
  ]);
  return row?.value ?? fresh;
}
