import sql from 'sql-template-tag';
import { RepriseError } from '../../core/reprise-error.ts';
import type { Statement } from '../statement.ts';
import type { Store } from '../store.ts';

/** The setting that marks a database into which a copy has begun and not finished. */
export const COPY_MARK = 'copy';

/**
 * A random id for this database, created at its first use. It makes delivery ids differ from those of any other
 * installation.
 */
export async function readInstallationId(store: Store): Promise<string> {
  if ((await store.rows({ sql: sql`select 1 from reprise_settings where name = ${COPY_MARK}` })).length > 0) {
    throw new RepriseError('cannot_open', 'A copy into this database has not finished. Run "reprise db copy" again.');
  }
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
