import sql, { raw, type Sql } from 'sql-template-tag';
import { equalsInput } from '../../lookups.ts';
import { idInput, queueInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { IS_BLOCKED } from '../jobs/lanes.ts';
import { hasKeyOf, openEntriesOfKey } from './order-keys.ts';

/** The blocked heads `l` of a queue. There is one for each blocked order key. */
export function blockedHeads(queue: Sql): Sql {
  return sql`reprise_live l where l.token = 0 and l.queue = ${queue} and ${IS_BLOCKED}`;
}

/** Selects the id of the earliest dead letter that is ahead of the row `other` in its order key. */
export function earliestDeadLetterBefore(other: string): Sql {
  return sql`
    select e.id from ${openEntriesOfKey(other)} and e.order_position < ${raw(other)}.order_position
      and (e.status = 'pending' or e.held > 0)
    order by e.order_position limit 1`;
}

/** Polls and metrics count the held jobs, so they read no more of a queue's blocked keys than this. */
const COUNTED_KEYS = 10_000;

interface Blocked {
  readonly queue: string;
  readonly count: number;
  /** When the earliest of them fell due. */
  readonly since: number;
}

/** Counts each queue's due jobs that wait behind a dead letter. It reads only keys that are blocked, the oldest first. */
export async function countBlocked(store: Store, queues: readonly string[]): Promise<Map<string, Blocked>> {
  const dueInKey = sql`select count(*) from reprise_live b where ${hasKeyOf('b', 'l')} and b.due_at <= ${store.now()}`;
  const counted = sql`(
    select l.queue, l.group_name, l.order_key, l.due_at from ${blockedHeads(raw('input.queue'))}
    order by l.lane, l.due_at, l.id limit ${COUNTED_KEYS}) as l`;
  const count: Statement<Blocked> = {
    input: queueInput(queues),
    sql: sql`
      select input.queue, (select cast(coalesce(sum((${dueInKey})), 0) as integer) from ${counted}) as count,
        (select min(l.due_at) from ${counted}) as since
      from input`,
  };
  const [rows] = await store.lookUp([count]);
  return new Map(rows.filter(({ count }) => count > 0).map((row) => [row.queue, row]));
}

/** For each of the entries that has an earlier dead letter in its order key, the id of the earliest. */
export async function readEarlierDeadLetters(store: Store, ids: readonly number[]): Promise<Map<number, number>> {
  const rows = await store.rows<{ id: number; earlier: number | null }>({
    input: idInput(ids),
    sql: sql`
      select own.id, (${earliestDeadLetterBefore('own')}) as earlier
      from input join reprise_entries own on ${equalsInput('own.id', 'id')}`,
  });
  return new Map(rows.flatMap(({ id, earlier }) => (earlier === null ? [] : [[id, earlier]])));
}
