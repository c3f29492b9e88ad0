import sql, { empty, raw, type Sql } from 'sql-template-tag';
import { type JobState, PRIORITY } from '../../../core/jobs/job-state.ts';
import type { Suspect } from '../../../core/jobs/suspects.ts';
import { equalsColumn } from '../../lookups.ts';
import { type Counted, queueInput } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { ClaimRequest } from './claims.ts';
import { SUSPECT_LANE } from './lanes.ts';

/**
 * Finds the due suspect that a queue should run next, without claiming it. An operator's single replay comes first.
 * Otherwise it is the job with the fewest lost leases, which is the least likely to have caused the crashes. With
 * `onlyId`, it reads that suspect.
 */
export async function readNextSuspect(store: Store, queue: string, onlyId?: number): Promise<Suspect | null> {
  const [first] = await store.rows<{ id: number; losses: number; replay: number; reason: string | null }>({
    sql: sql`
      select s.id, s.losses, s.replay, e.reason from (
        select id, losses, case when priority = ${raw(String(PRIORITY.singleReplay))} then 1 else 0 end as replay
        from reprise_live
        where token = 0 and queue = ${queue} and lane = ${raw(String(SUSPECT_LANE))} and due_at <= ${store.now()}
          ${onlyId === undefined ? empty : sql`and id + 0 = ${onlyId}`}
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

/**
 * Builds a request for up to `limit` suspects that have lost no more leases than this one. A single replay is claimed
 * alone.
 */
export function requestForSuspects(
  queue: string,
  { id, losses, isSingleReplay }: Suspect,
  limit: number,
): ClaimRequest {
  const request = { queue, lanes: [SUSPECT_LANE], limit, mostLosses: losses };
  return isSingleReplay ? { ...request, limit: 1, onlyId: id } : request;
}

/**
 * Records, before a claimed job starts, that a crash of this process would be blamed on the job. Any outcome other than
 * a lost lease clears the record.
 */
export function addBlame(store: Store, job: JobState, blame: number): Promise<void> {
  return setBlame(store, job, sql`coalesce(blame, 0) + ${blame}`);
}

/**
 * Clears the job's blame. It is called before other jobs start in the same process, because they could cause a crash
 * too.
 */
export function clearBlame(store: Store, job: JobState): Promise<void> {
  return setBlame(store, job, raw('null'));
}

async function setBlame(store: Store, { id, token }: JobState, blame: Sql): Promise<void> {
  await store.write([{ sql: sql`update reprise_live set blame = ${blame} where id = ${id} and token = ${token}` }]);
}
