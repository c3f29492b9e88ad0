import sql from 'sql-template-tag';
import type { Store } from '../../store.ts';
import { recordsNaming } from './audit-targets.ts';

/** The action under which a read is audited. */
export const READ_ACTION = 'read_payload';

/** A read that showed payloads, or something of them. It holds only ids, names of queues and fixed text. */
export interface PayloadRead {
  readonly actor: string;
  readonly message: string;
  readonly count: number;
  readonly targets: readonly string[];
  readonly queues: readonly string[] | undefined;
}

export async function hasRecentRead(
  store: Store,
  { actor, message, targets }: PayloadRead,
  since: number,
): Promise<boolean> {
  // A script may read very many jobs, so the search starts from the target. The expressions rule out the other indexes.
  const candidates =
    targets[0] === undefined
      ? sql`actor = ${actor} and at > ${since}`
      : sql`${store.dialect.among('id', recordsNaming(sql`${targets[0]}`))} and actor || '' = ${actor} and at + 0 > ${since}`;
  const rows = await store.rows({
    sql: sql`
      select 1 as found from reprise_audit
      where ${candidates} and action || '' = ${READ_ACTION} and message = ${message} and targets = ${JSON.stringify(targets)}
      limit 1`,
  });
  return rows.length > 0;
}
