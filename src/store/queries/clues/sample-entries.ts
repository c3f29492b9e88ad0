import sql, { join, raw, type Sql } from 'sql-template-tag';
import type { EntryStatus } from '../../../core/jobs/status.ts';
import { type Counted, type Statement, totalOf } from '../../statement.ts';
import type { Store } from '../../store.ts';

export interface SampledEntry {
  readonly id: number;
  readonly firstFailedAt: number;
}

// Multiplying by the golden ratio spreads consecutive ids evenly, and does not follow any period in the jobs.
const MODULUS = 2_147_483_647;
const SCATTERED_ID = raw(`(id % ${MODULUS}) * 1327217885 % ${MODULUS}`);

/** Up to `most` of a cause's entries, chosen evenly from all of them. Any first part of the list is even too. */
export function sampleOfCause(
  store: Store,
  causeId: string,
  statuses: readonly EntryStatus[],
  most: number,
): Promise<SampledEntry[]> {
  return sampleEntries(store, sql`cause_id = ${causeId} and status || '' in (${join([...statuses])})`, most);
}

/** Up to `most` of a queue's entries that had another cause and then succeeded. */
export function sampleOfResolved(
  store: Store,
  queue: string,
  notCauseId: string,
  most: number,
): Promise<SampledEntry[]> {
  return sampleEntries(store, sql`queue = ${queue} and status || '' = 'resolved' and cause_id <> ${notCauseId}`, most);
}

/**
 * The condition must work on both the entries and their stored counts. It should keep the database from using the index
 * of statuses, as `status || ''` does, because reading the table in its own order is several times faster.
 */
async function sampleEntries(store: Store, condition: Sql, most: number): Promise<SampledEntry[]> {
  const total = totalOf(
    await store.rows<Counted>({
      sql: sql`select coalesce(sum(change), 0) as total from reprise_tallies where ${condition}`,
    }),
  );
  if (total <= 0) return [];
  // Only about twice the wanted number pass this limit, so little is left to sort.
  const below = Math.ceil(Math.min(1, (2 * most) / total) * MODULUS);
  const sample: Statement<SampledEntry> = {
    sql: sql`
      select id, first_failed_at as "firstFailedAt" from reprise_entries
      where ${condition} and ${SCATTERED_ID} < ${below} order by ${SCATTERED_ID} limit ${most}`,
  };
  const [entries] = await store.scan([sample]);
  return entries;
}
