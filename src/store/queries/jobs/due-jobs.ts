import sql, { raw } from 'sql-template-tag';
import { PRIORITY } from '../../../core/jobs/job-state.ts';
import { queueInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { HAS_ARRIVALS } from '../order/arrivals.ts';
import { EVERY_LANE, GROUP_LANES, ORDINARY_LANES, SUSPECT_LANE } from './lanes.ts';

/** When a queue next has something due. Each is `Infinity` when there is nothing of the kind. */
export interface NextDue {
  readonly queue: string;
  readonly paused: boolean;
  readonly ordinary: number;
  /** The next due time among the replays of single entries. */
  readonly replay: number;
  /** The next due time among the entries that a bulk replay has released. */
  readonly bulkReplay: number;
  readonly suspect: number;
  /** The earliest due time in the group lanes. */
  readonly grouped: number;
  /** The earliest time at which the first job of a lane becomes due, among those that are not due yet. */
  readonly upcoming: number;
  /** The earliest due time in any lane. */
  readonly first: number;
  /** Whether new jobs, of any queue, wait for their order keys to be given a head. */
  readonly hasArrivals: boolean;
  /** Whether any job waits for an earlier job with its key. */
  readonly hasSuccessors: boolean;
}

const ALL_LANES = [...ORDINARY_LANES, SUSPECT_LANE, ...GROUP_LANES];
const UNLEASED = 'reprise_live where token = 0 and queue = input.queue';

/** The queues in which any job waits, due or not. It takes one index lookup for each, and none for an empty queue. */
export async function readQueuesWithJobs(store: Store): Promise<string[]> {
  const rows = await store.rows<{ name: string }>({
    sql: sql`
      with recursive found (name) as (
        select (select queue from reprise_live where token = 0 order by queue limit 1)
        union all select (select queue from reprise_live where token = 0 and queue > name order by queue limit 1)
        from found where name is not null
      ) select name from found where name is not null`,
  });
  return rows.map(({ name }) => name);
}

/**
 * Reads when each queue next has a job due. It costs one index lookup for each lane, however many jobs wait. Queues
 * with no waiting job are left out.
 */
export async function readNextDue(store: Store, queues: readonly string[]): Promise<NextDue[]> {
  const now = store.now();
  const firsts = ALL_LANES.map(
    (lane) => `(select due_at from ${UNLEASED} and lane = ${lane} order by due_at limit 1) as "${lane}"`,
  );
  const rows = await store.rows<
    { queue: string; paused: number | null; arrivals: number | null; successors: number | null } & Record<
      number,
      number | null
    >
  >({
    input: queueInput(queues),
    sql: sql`
      select input.queue, (select paused from reprise_queues where name = input.queue) as paused, ${raw(firsts.join(', '))},
        ${HAS_ARRIVALS} as arrivals, (select 1 from reprise_successors where queue = input.queue limit 1) as successors
      from input where (select 1 from ${raw(UNLEASED)} limit 1) is not null`,
  });
  return rows.map((row) => ({
    queue: row.queue,
    paused: row.paused === 1,
    ordinary: Math.min(...ORDINARY_LANES.map((lane) => row[lane] ?? Infinity)),
    replay: row[PRIORITY.singleReplay] ?? Infinity,
    bulkReplay: row[PRIORITY.bulkReplay] ?? Infinity,
    suspect: row[SUSPECT_LANE] ?? Infinity,
    grouped: Math.min(...GROUP_LANES.map((lane) => row[lane] ?? Infinity)),
    upcoming: Math.min(...ALL_LANES.map((lane) => row[lane] ?? 0).filter((dueAt) => dueAt > now)),
    first: Math.min(...ALL_LANES.map((lane) => row[lane] ?? Infinity)),
    hasArrivals: row.arrivals !== null,
    hasSuccessors: row.successors !== null,
  }));
}

/**
 * Counts each queue's jobs that are due and not running. The count includes entries that a bulk replay has not released
 * yet.
 */
export async function countDue(store: Store, queues: readonly string[]): Promise<Map<string, number>> {
  const count: Statement<{ queue: string; count: number }> = {
    input: queueInput(queues),
    sql: sql`
      select input.queue,
        (select count(*) from ${raw(UNLEASED)} and lane in (${EVERY_LANE}) and due_at <= ${store.now()})
        + (select count(*) from reprise_entries e
           where e.held = 1 and e.replay_id in (select id from reprise_replays where sending = 1) and e.queue = input.queue
          ) as count
      from input`,
  };
  const [rows] = await store.scan([count]);
  return new Map(rows.map(({ queue, count }) => [queue, count]));
}
