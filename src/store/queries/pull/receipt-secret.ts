import sql from 'sql-template-tag';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** The secret with which every process signs receipts. It is created at its first use. */
export async function readReceiptSecret(store: Store): Promise<string> {
  const fresh = crypto.randomUUID() + crypto.randomUUID();
  const read: Statement<{ value: string }> = {
    sql: sql`select value from reprise_settings where name = 'receipt_secret'`,
  };
  const [, [row]] = await store.write([
    { sql: sql`insert into reprise_settings (name, value) values ('receipt_secret', ${fresh}) on conflict do nothing` },
    read,
  ]);
  return row?.value ?? fresh;
}
