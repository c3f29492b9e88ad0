import sql from 'sql-template-tag';
import type { Store } from '../../store.ts';

const PRUNED_AT_ONCE = 2000;

/** Deletes some of the audit records that were written by this time. Returns whether more may be left. */
export async function pruneAudit(store: Store, until: number): Promise<boolean> {
  const oldest = sql`select id from reprise_audit where at <= ${until} order by at, id limit ${PRUNED_AT_ONCE}`;
  const { length } = await store.rows({ sql: oldest });
  if (length === 0) return false;
  await store.write([
    // The log's triggers allow a delete only while this row exists. No other transaction ever sees it.
    { sql: sql`insert into reprise_settings (name, value) values ('pruning_audit', '')` },
    { sql: sql`delete from reprise_audit_values where audit_id in (${oldest})` },
    { sql: sql`delete from reprise_audit_targets where audit_id in (${oldest})` },
    { sql: sql`delete from reprise_audit_blocks where audit_id in (${oldest})` },
    { sql: sql`delete from reprise_audit where id in (${oldest})` },
    { sql: sql`delete from reprise_settings where name = 'pruning_audit'` },
  ]);
  return length === PRUNED_AT_ONCE;
}
