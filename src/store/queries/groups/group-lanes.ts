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

/** The name of a live row's group. This must be the same text as in the index `reprise_live_groups`. */
export const GROUP_NAME: Sql = raw(`coalesce(group_name, '')`);

const ORDER_IN_GROUP = raw('priority, due_at, id');

/** Selects from the jobs in one of the group lanes. More conditions may follow. */
export function inGroupLane(queue: string, lane: number = GROUP_LANE): Sql {
  return sql`reprise_live where token < 1 and ${IN_GROUP_LANES} and queue = ${queue} and lane = ${raw(String(lane))}`;
}

/** Moves due jobs into the group lane. Replays stay where they are, because they do not wait for a turn. */
export function enterGroupLaneStatement(store: Store, queue: string): Statement {
  const lanes = [PRIORITY.high, PRIORITY.normal, PRIORITY.low];
  return moveStatement(store, queue, lanes, sql`due_at <= ${store.now()}`, raw(String(GROUP_LANE)));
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

/** Gives one row for each job that it moves. */
function moveStatement({ dialect }: Store, queue: string, from: readonly number[], which: Sql, to: Sql): Statement {
  return {
    sql: sql`
      with due as materialized (${dialect.dueJobs(sql`token = 0 and queue = ${queue} and ${which}`, from, MOVE_LIMIT)})
      update reprise_live set lane = ${to} where ${dialect.among(dialect.rowPlace, raw('select place from due'))}
      returning 1 as moved`,
  };
}
