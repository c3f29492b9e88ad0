import sql, { empty, raw, type Sql } from 'sql-template-tag';
import { PRIORITY } from '../../../core/jobs/job-state.ts';
import type { CauseProgress } from '../../../core/replays/replay-ledger.ts';
import { equalsColumn } from '../../lookups.ts';
import { queueInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { BEHIND, BLOCKED, IN_GROUP_LANES, laneList, SUSPECT_LANE } from '../jobs/lanes.ts';

/**
 * The entries that a bulk replay has released and no worker has claimed, in the lanes with these offsets. The suspects'
 * lane is included, because an entry that is known to crash its worker waits there.
 */
function released(...offsets: number[]): Sql {
  const lanes = laneList([PRIORITY.bulkReplay, SUSPECT_LANE], offsets);
  return sql`reprise_live l where l.token = 0 and l.lane in (${lanes}) and l.priority = ${raw(String(PRIORITY.bulkReplay))}`;
}

/** The released entries that wait with their group, because it was held. They do not keep their replay waiting. */
const WITH_HELD_GROUPS = sql`reprise_live l where token < 1 and ${IN_GROUP_LANES} and priority = ${raw(String(PRIORITY.bulkReplay))}`;

/**
 * Returns the queues that are ready for more of a replay's entries, starting with the queue that has the oldest entry.
 * A queue is not ready if it is paused or still has released entries waiting, because more entries would accumulate and
 * then run all at once.
 */
export async function readReadyQueues(store: Store, replayId: number, queues: readonly string[]): Promise<string[]> {
  const ready = await store.rows<{ queue: string; oldest: number | null }>({
    input: queueInput(queues),
    sql: sql`
      select queue, (
        select last_failed_at from reprise_entries e where e.held = 1 and e.replay_id = ${replayId} and e.queue = input.queue
        order by last_failed_at limit 1
      ) as oldest from input
      where not exists (select 1 from reprise_queues where name = input.queue and paused = 1)
        and (select 1 from ${released(0)} and l.queue = input.queue and l.due_at <= ${store.now()} limit 1) is null`,
  });
  return ready
    .filter(({ oldest }) => oldest !== null)
    .sort((a, b) => (a.oldest ?? 0) - (b.oldest ?? 0))
    .map(({ queue }) => queue);
}

/** One queue's entries in a replay, or just those of one cause. */
export type Part = Pick<CauseProgress, 'queue'> & Partial<Pick<CauseProgress, 'causeId'>>;

/** The oldest entries that the replay has not released yet. */
export async function readHeld(store: Store, replayId: number, part: Part, limit: number): Promise<number[]> {
  const entries = await store.rows<{ id: number }>({
    name: 'readHeldEntries',
    sql: sql`
      select id from reprise_entries e where e.held = 1 and e.replay_id = ${replayId} and e.queue = ${part.queue} ${ofCause(part)}
      order by last_failed_at, id limit ${limit}`,
  });
  return entries.map(({ id }) => id);
}

/** The entries that the replay has released, and that no worker has claimed yet. */
export async function readUnclaimed(store: Store, replayId: number, part: Part, limit: number): Promise<number[]> {
  const among = (waiting: Sql): Statement<{ id: number }> => ({
    sql: sql`
      select l.id from ${waiting} and l.queue = ${part.queue}
        and exists (select 1 from reprise_entries e where ${equalsColumn('e.id', 'l.id')} and e.replay_id = ${replayId} ${ofCause(part)})
      limit ${limit}`,
  });
  const entries = (await store.read([among(released(0, BLOCKED, BEHIND)), among(WITH_HELD_GROUPS)]))
    .flat()
    .slice(0, limit);
  return entries.map(({ id }) => id);
}

function ofCause({ causeId }: Part): Sql {
  if (causeId === undefined) return empty;
  return causeId === null ? sql`and e.cause_id is null` : sql`and e.cause_id = ${causeId}`;
}
