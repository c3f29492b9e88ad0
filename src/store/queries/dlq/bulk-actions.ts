import sql from 'sql-template-tag';
import type { Action } from '../../../core/dlq/decide-action.ts';
import type { EntryStatus } from '../../../core/jobs/status.ts';
import { equalsColumn } from '../../lookups.ts';
import { inputOf, insertInput, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** What a recorded bulk action does to each of its entries. */
interface BulkPlan {
  readonly action: Action;
  readonly actor: string;
  /** Its record in the audit log. */
  readonly auditId?: number;
  /** An entry is skipped if it no longer has one of these statuses. */
  readonly statuses: readonly EntryStatus[];
}

/** An entry as it was when it matched. */
export interface BulkItem {
  readonly id: number;
  readonly version: number;
}

export interface BulkChunk {
  readonly actionId: number;
  readonly number: number;
  readonly plan: BulkPlan;
  readonly items: readonly BulkItem[];
}

/** The id for the next bulk action, and whether an earlier one is still being applied. */
export const BULK_STATE: Statement<{ nextId: number; unfinished: number }> = {
  sql: sql`
    select (select coalesce(max(id), 0) + 1 from reprise_bulk_actions) as "nextId",
      (select count(*) from reprise_bulk_chunks) as unfinished`,
};

/** Records a bulk action. It is a `Conflict` if another has taken the id, which may have changed what matches. */
export function recordBulkStatements(
  store: Store,
  id: number,
  plan: BulkPlan,
  items: readonly BulkItem[],
  chunkSize: number,
): Statement[] {
  const numbers = Array.from({ length: Math.ceil(items.length / chunkSize) }, (_, number) => number);
  const chunks = inputOf(numbers, {
    action_id: integer(() => id),
    number: integer((number) => number),
    items: text((number) =>
      JSON.stringify(items.slice(number * chunkSize, (number + 1) * chunkSize), ['id', 'version']),
    ),
  });
  const record = sql`
    insert into reprise_bulk_actions (id, at, plan) values (${id}, ${store.now()}, ${JSON.stringify(plan)})
    on conflict do nothing`;
  return [{ mustMatch: true, sql: record }, insertInput('reprise_bulk_chunks', chunks)];
}

/** One of several disjoint sets of an action's chunks. Different partitions can be applied at the same time. */
export interface Partition {
  readonly index: number;
  readonly of: number;
}

/**
 * Reads the partition's first chunk that has not been applied, among the actions recorded at or before `recordedBy`.
 */
export async function readNextChunk(store: Store, recordedBy: number, partition: Partition): Promise<BulkChunk | null> {
  const [row] = await store.rows<{ actionId: number; number: number; plan: string; items: string }>({
    sql: sql`
      select c.action_id as "actionId", c.number, a.plan, c.items
      from reprise_bulk_chunks c join reprise_bulk_actions a on ${equalsColumn('a.id', 'c.action_id')}
      where a.at <= ${recordedBy} and c.number % ${partition.of} = ${partition.index} order by c.action_id, c.number limit 1`,
  });
  return row ? { ...row, plan: JSON.parse(row.plan), items: JSON.parse(row.items) } : null;
}

/** Marks a chunk as applied. It is a `Conflict` if another process has applied it. */
export function takeChunkStatement({ actionId, number }: BulkChunk): Statement {
  return {
    name: 'takeBulkChunk',
    mustMatch: true,
    sql: sql`delete from reprise_bulk_chunks where action_id = ${actionId} and number = ${number}`,
  };
}

export function countMovedStatement({ actionId }: BulkChunk, moved: number): Statement {
  return { sql: sql`update reprise_bulk_actions set moved = moved + ${moved} where id = ${actionId}` };
}

export async function readMoved(store: Store, actionId: number): Promise<number> {
  const [row] = await store.rows<{ moved: number }>({
    sql: sql`select moved from reprise_bulk_actions where id = ${actionId}`,
  });
  return row?.moved ?? 0;
}
