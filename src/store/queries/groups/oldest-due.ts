import sql, { join, raw } from 'sql-template-tag';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { NextDue } from '../jobs/due-jobs.ts';
import { GROUP_LANES, ORDINARY_LANES } from '../jobs/lanes.ts';
import type { StoredQueue } from '../queues/queues.ts';
import { GROUP_NAME, inGroupLane } from './group-lanes.ts';

/** With more groups than this in a lane, all its jobs count. By then, claims park those of held groups. */
const MOST_GROUPS = 200;

/**
 * Each queue's earliest due time, without the jobs of groups that are paused or have an open breaker. One such group
 * would otherwise make the whole queue look overdue, and hide the backlog of the others.
 */
export async function readOldestDue(
  store: Store,
  queues: readonly StoredQueue[],
  dues: readonly NextDue[],
): Promise<Map<string, number>> {
  const definitions = new Map(queues.map(({ name, definition }) => [name, definition]));
  const oldest = new Map<string, number>();
  for (const { queue, first, ordinary, suspect, grouped } of dues) {
    const definition = definitions.get(queue);
    const inGroups =
      definition?.groups && grouped === first ? await readInGroups(store, queue, definition.breaker !== null) : null;
    oldest.set(queue, Math.min(ordinary, suspect, inGroups ?? grouped));
  }
  return oldest;
}

/** Null if no group is held. */
async function readInGroups(store: Store, queue: string, hasBreaker: boolean): Promise<number | null> {
  const reasons = [raw('paused = 1'), ...(hasBreaker ? [raw('opened_at is not null')] : [])];
  const ofQueue = sql`reprise_groups g where queue = ${queue}`;
  const held = await store.lookUp(
    reasons.map((reason) => ({ sql: sql`select 1 from ${ofQueue} and ${reason} limit 1` })),
  );
  if (held.flat().length === 0) return null;

  const inLane = (lane: number): Statement<{ at: number | null }> => {
    const jobs = inGroupLane(queue, lane);
    const isHeld = sql`select ${join(reasons, ' or ')} from ${ofQueue} and g.name = found.name`;
    const firstOfEachPriority = ORDINARY_LANES.map(
      (priority) => sql`
        select (
          select due_at from ${jobs} and ${GROUP_NAME} = free.name and priority = ${raw(String(priority))}
          order by due_at limit 1
        ) as at from free`,
    );
    return {
      sql: sql`
        with recursive found (name, count) as (
          select (select ${GROUP_NAME} from ${jobs} order by 1 limit 1), 1
          union all select (select ${GROUP_NAME} from ${jobs} and ${GROUP_NAME} > found.name order by 1 limit 1), count + 1
          from found where name is not null and count <= ${MOST_GROUPS}
        ), free as materialized (select name from found where name is not null and not coalesce((${isHeld}), false))
        select min(at) as at from (
          select (
            select due_at from reprise_live where token = 0 and queue = ${queue} and lane = ${raw(String(lane))}
            order by due_at limit 1
          ) as at from found where name is not null and count > ${MOST_GROUPS}
          union all select min(at) from (${join(firstOfEachPriority, ' union all ')}) as of_groups
        ) as firsts`,
    };
  };
  const rows = await store.lookUp(GROUP_LANES.map(inLane));
  return Math.min(...rows.flat().map(({ at }) => at ?? Infinity));
}
