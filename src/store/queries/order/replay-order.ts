import sql from 'sql-template-tag';
import { groupBy } from '../../../core/group-by.ts';
import { type JobState, PRIORITY } from '../../../core/jobs/job-state.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { idInput, queueInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { BLOCKED, laneList, SUSPECT_LANE } from '../jobs/lanes.ts';
import { openEntriesOfKey } from './order-keys.ts';

/**
 * Takes entries with order keys that a bulk replay has chosen to release. For each key, it reads as many of that key's
 * earliest entries that wait in the replay, to release in their place.
 */
export async function readEarliestHeld(store: Store, replayId: number, jobs: readonly JobState[]): Promise<number[]> {
  const byKey = groupBy(jobs, ({ queue, group, orderKey }) => `${queue}\n${group ?? ''}\n${orderKey}`);
  // A limit cannot depend on the row, so the keys that need the same number of entries share a statement.
  const statements = [...groupBy(byKey.values(), ({ length }) => length)].map(
    ([count, keys]): Statement<{ id: number }> => {
      const earliest = sql`
      select e.id from ${openEntriesOfKey('chosen')} and e.held > 0 and e.replay_id + 0 = ${replayId}
      order by e.order_position limit ${count}`;
      return {
        input: idInput(keys.map(([job]) => (job as JobState).id)),
        sql: sql`
        select earliest.id from input cross join reprise_entries chosen cross join reprise_entries earliest
        where ${equalsInput('chosen.id', 'id')} and ${store.dialect.among('earliest.id', earliest)}`,
      };
    },
  );
  return (await store.read(statements)).flat().map(({ id }) => id);
}

/**
 * Reads some entries of a bulk replay that cannot be sent in order, because an earlier dead letter of their key is not
 * in that replay, or has failed in it again.
 */
export async function readBlockedInReplay(
  store: Store,
  replayId: number,
  queues: readonly string[],
  limit: number,
): Promise<number[]> {
  const lanes = laneList([PRIORITY.bulkReplay, SUSPECT_LANE], [BLOCKED]);
  // Every step of every replay comes here, and the query below is slow to plan.
  const [someBlocked] = await store.rows({
    input: queueInput(queues),
    sql: sql`
      select queue from input where (
        select 1 from reprise_live l where l.token = 0 and l.queue = input.queue and l.lane in (${lanes}) limit 1
      ) is not null`,
  });
  if (!someBlocked) return [];
  const isOutside = sql`(e.status = 'pending' or (e.held > 0 and e.replay_id <> ${replayId}))`;
  const rest = sql`
    select e.id from ${openEntriesOfKey('l')} and e.status <> 'pending' and e.replay_id + 0 = ${replayId}
      and e.order_position >= l.order_position limit ${limit}`;
  const entries = await store.rows<{ id: number }>({
    input: queueInput(queues),
    sql: sql`
      select blocked.id from input cross join reprise_live l cross join reprise_entries own cross join reprise_entries blocked
      where l.token = 0 and ${equalsInput('l.queue', 'queue')} and l.lane in (${lanes})
        and ${equalsColumn('own.id', 'l.id')} and own.replay_id + 0 = ${replayId} and ${store.dialect.among('blocked.id', rest)}
        and not exists (select 1 from reprise_queues where name = input.queue and skips_dead_letters = 1)
        and (select 1 from ${openEntriesOfKey('l')} and e.order_position < l.order_position and ${isOutside} limit 1) is not null
      limit ${limit}`,
  });
  return entries.map(({ id }) => id);
}
