import sql, { raw, type Sql } from 'sql-template-tag';
import { PRIORITY } from '../../../core/jobs/job-state.ts';
import { inInput } from '../../lookups.ts';
import { idInput, nameInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { GROUP_LANE, GROUP_LANES, IN_GROUP_LANES, PARKED_LANE } from '../jobs/lanes.ts';

// On a queue with groups, due jobs wait in the group lane, which is indexed by group. An add puts them there. All other
// writers use the ordinary lanes as on any queue, and the queue's workers move each job over when it is due.

/** The most jobs that one statement moves between the ordinary lanes and the group lanes. */
export const MOVE_LIMIT = 1000;

/** How many of each lane's latest due jobs are moved while there are too many to move them all. */
const LATEST_LIMIT = 200;

/** Replays stay in their lanes, because they do not wait for a turn. */
const LANES_THAT_TAKE_TURNS = [PRIORITY.high, PRIORITY.normal, PRIORITY.low];

/** The name of a live row's group. This must be the same text as in the index `reprise_live_groups`. */
export const GROUP_NAME: Sql = raw(`coalesce(group_name, '')`);

const ORDER_IN_GROUP = raw('priority, due_at, id');

/** Selects from the jobs in one of the group lanes. More conditions may follow. */
export function inGroupLane(queue: string, lane: number = GROUP_LANE): Sql {
  return sql`reprise_live where token < 1 and ${IN_GROUP_LANES} and queue = ${queue} and lane = ${raw(String(lane))}`;
}

/** Moves the earliest due jobs into the group lane. */
export function enterGroupLaneStatement(store: Store, queue: string): Statement {
  return moveStatement(store, queue, LANES_THAT_TAKE_TURNS, sql`due_at <= ${store.now()}`, raw(String(GROUP_LANE)));
}

/** Moves the latest due jobs into the group lane, so that they need not wait until a whole flood has been moved. */
export async function enterLatest(store: Store, queue: string): Promise<void> {
  const due = sql`token = 0 and queue = ${queue} and due_at <= ${store.now()}`;
  const latestOf = (lane: number): Sql => {
    const latest = sql`
      select due_at, id from reprise_live where ${due} and lane = ${lane}
      order by due_at desc, id desc limit ${LATEST_LIMIT}`;
    const first = sql`select due_at, id from (${latest}) as latest order by due_at, id limit 1`;
    return store.dialect.dueJobs(sql`${due} and (due_at, id) >= (${first})`, [lane], LATEST_LIMIT);
  };
  await store.write(LANES_THAT_TAKE_TURNS.map((lane) => moveSelected(store, latestOf(lane), raw(String(GROUP_LANE)))));
}

/** Moves jobs that are no longer due back to the ordinary lanes, as after the clock has been set back. */
export function returnEarlyJobsStatement(store: Store, queue: string): Statement {
  return moveStatement(store, queue, GROUP_LANES, sql`due_at > ${store.now()}`, raw('priority'));
}

/** Moves some jobs back to the ordinary lanes, for a queue that no longer has groups. */
export async function leaveGroupLanes(store: Store, queue: string): Promise<void> {
  await store.write([moveStatement(store, queue, GROUP_LANES, raw('true'), raw('priority'))]);
}

/** Makes these replays wait in the group lane, where they keep no other group's replays waiting. */
export function deferReplaysStatement(ids: readonly number[], allowed: Sql): Statement {
  return {
    input: idInput(ids),
    sql: sql`
      update reprise_live set lane = ${raw(String(GROUP_LANE))}
      where ${inInput('id', 'id')} and token < 1 and lane + 0 = priority and ${allowed}`,
  };
}

/** Parks or unparks the first `count` jobs of each group. */
export function parkStatement(
  { dialect }: Store,
  queue: string,
  groups: readonly string[],
  { parks, count }: { parks: boolean; count: number },
  allowed: Sql,
): Statement {
  const [from, to] = parks ? [GROUP_LANE, PARKED_LANE] : [PARKED_LANE, GROUP_LANE];
  const first = sql`
    select id from ${inGroupLane(queue, from)} and ${GROUP_NAME} = input.name order by ${ORDER_IN_GROUP} limit ${count}`;
  const ids = sql`select l.id from input cross join reprise_live l where ${dialect.among('l.id', first)}`;
  return {
    input: nameInput(groups),
    sql: sql`
      update reprise_live set lane = ${raw(String(to))}
      where ${dialect.among('id', ids)} and token < 1 and lane + 0 = ${raw(String(from))} and ${allowed}`,
  };
}

function moveStatement(store: Store, queue: string, from: readonly number[], which: Sql, to: Sql): Statement {
  const jobs = store.dialect.dueJobs(sql`token = 0 and queue = ${queue} and ${which}`, from, MOVE_LIMIT);
  return moveSelected(store, jobs, to);
}

/** Gives one row for each job that it moves. */
function moveSelected({ dialect }: Store, jobs: Sql, to: Sql): Statement {
  return {
    sql: sql`
      with due as materialized (${jobs})
      update reprise_live set lane = ${to} where ${dialect.among(dialect.rowPlace, raw('select place from due'))}
      returning 1 as moved`,
  };
}
