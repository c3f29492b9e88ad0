import sql, { raw, type Sql } from 'sql-template-tag';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { type Counted, idInput, type Statement, totalOf } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { countUpToLimit, LIST_LENGTH } from '../groups/notable-groups.ts';
import { IS_BEHIND } from '../jobs/lanes.ts';
import { blockedHeads, earliestDeadLetterBefore } from './blocked-jobs.ts';
import { hasKeyOf, headOfKey } from './order-keys.ts';

const SHOWN_BEHIND = 10;

/** Where a job stands in its order key. */
export interface KeyStanding {
  readonly id: number;
  /** The earliest dead letter ahead of it. */
  readonly deadLetter: number | null;
  /** The job of its key that runs now or next. */
  readonly head: number | null;
}

export function readKeyStandings(store: Store, ids: readonly number[]): Promise<KeyStanding[]> {
  return store.rows<KeyStanding>({
    input: idInput(ids),
    sql: sql`
      select j.id, (${earliestDeadLetterBefore('j')}) as "deadLetter", (${headOfKey('id', 'j')}) as head
      from input join reprise_jobs j on ${equalsInput('j.id', 'id')}`,
  });
}

/** The waiting jobs `b` that come after the row `other` in its order key. */
function waitingBehind(other: string): Sql {
  return sql`reprise_live b where ${hasKeyOf('b', other)} and b.order_position > ${raw(other)}.order_position and b.token < 1`;
}

/** Counts the jobs that wait behind an entry, up to the limit, and reads the first of them. */
export async function readWaitingBehind(store: Store, id: number): Promise<{ count: number; ids: number[] }> {
  const count: Statement<Counted> = {
    sql: sql`select ${countUpToLimit(waitingBehind('own'))} as total from reprise_entries own where own.id = ${id}`,
  };
  const firstIds = sql`
    select b.id from ${waitingBehind('own')} order by ${IS_BEHIND}, b.order_position, b.id limit ${SHOWN_BEHIND}`;
  const first: Statement<{ id: number }> = {
    sql: sql`
      select l.id from reprise_entries own cross join reprise_live l
      where own.id = ${id} and ${store.dialect.among('l.id', firstIds)} order by l.order_position, l.id`,
  };
  const [counted, rows] = await store.lookUp([count, first]);
  return { count: totalOf(counted), ids: rows.map((row) => row.id) };
}

interface BlockedKeyRow {
  readonly group: string | null;
  readonly orderKey: string;
  readonly deadLetter: number;
  readonly waiting: number;
}

/** Some of a queue's blocked keys, and their number up to the limit. The cost does not grow with the number of keys. */
export async function readBlockedKeys(store: Store, queue: string): Promise<{ rows: BlockedKeyRow[]; total: number }> {
  const heads = blockedHeads(sql`${queue}`);
  const some: Statement<BlockedKeyRow> = {
    sql: sql`
      select own.group_name as "group", own.order_key as "orderKey", own.id as "deadLetter",
        ${countUpToLimit(waitingBehind('own'))} as waiting
      from (
        select (${earliestDeadLetterBefore('l')}) as id from ${heads} order by l.lane, l.due_at, l.id limit ${LIST_LENGTH}
      ) as blocker cross join reprise_entries own
      where ${equalsColumn('own.id', 'blocker.id')} order by waiting desc, own.id`,
  };
  const count: Statement<Counted> = { sql: sql`select ${countUpToLimit(heads)} as total` };
  const [rows, counted] = await store.lookUp([some, count]);
  return { rows, total: totalOf(counted) };
}
