import sql, { raw, type Sql } from 'sql-template-tag';
import { type JobState, PRIORITY } from '../../../core/jobs/job-state.ts';
import type { Suspect } from '../../../core/jobs/suspects.ts';
import { equalsColumn } from '../../lookups.ts';
import { type Counted, queueInput } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { ClaimRequest } from './claims.ts';
import { SUSPECT_LANE } from './lanes.ts';

/**
 * The due suspect that a queue should run next: an operator's single replay, or else the one that has lost the fewest
 * leases, as it is the most likely to be innocent. It takes no lease.
 */
export async function readNextSuspect(store: Store, queue: string): Promise<Suspect | null> {
  const [first] = await store.rows<{ id: number; losses: number; replay: number; reason: string | null }>({
    sql: sql`
      select s.id, s.losses, s.replay, e.reason from (
        select id, losses, case when priority = ${raw(String(PRIORITY.singleReplay))} then 1 else 0 end as replay
        from reprise_live
        where token = 0 and queue = ${queue} and lane = ${raw(String(SUSPECT_LANE))} and due_at <= ${store.now()}
        order by replay desc, losses, due_at, id limit 1
      ) as s left join reprise_entries e on ${equalsColumn('e.id', 's.id')}`,
  });
  if (!first) return null;
  const { id, losses, replay, reason } = first;
  return { id, losses, isSingleReplay: replay === 1, isKnownToCrash: reason === 'crash_loop' };
}

/** How many suspects wait in the queues, and have lost exactly so many leases. */
export async function countSuspects(store: Store, queues: readonly string[], losses: number): Promise<number> {
  const rows = await store.rows<Counted>({
    input: queueInput(queues),
    sql: sql`
      select (
        select count(*) from reprise_live
        where token = 0 and queue = input.queue and lane = ${raw(String(SUSPECT_LANE))} and losses = ${losses}
      ) as total from input`,
  });
  return rows.reduce((sum, { total }) => sum + (total ?? 0), 0);
}

/** A claim for the suspect, and up to the limit for others that have lost no more leases than it has. */
export function requestForSuspects(
  queue: string,
  { id, losses, isSingleReplay }: Suspect,
  limit: number,
): ClaimRequest {
  const request = { queue, lanes: [SUSPECT_LANE], limit, mostLosses: losses };
  return isSingleReplay ? { ...request, limit: 1, onlyId: id } : request;
}

/** Says, before a claimed job starts, that a crash would point to it. Any outcome but a lost lease clears that. */
export function addBlame(store: Store, job: JobState, blame: number): Promise<void> {
  return setBlame(store, job, sql`coalesce(blame, 0) + ${blame}`);
}

/** Takes that back, before other jobs start beside it. */
export function clearBlame(store: Store, job: JobState): Promise<void> {
  return setBlame(store, job, raw('null'));
}

async function setBlame(store: Store, { id, token }: JobState, blame: Sql): Promise<void> {
  await store.write([{ sql: sql`update reprise_live set blame = ${blame} where id = ${id} and token = ${token}` }]);
}
