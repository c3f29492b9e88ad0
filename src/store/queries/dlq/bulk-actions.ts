import sql, { empty } from 'sql-template-tag';
import type { Action } from '../../../core/dlq/decide-action.ts';
import type { StoredStatus } from '../../../core/jobs/status.ts';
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
  readonly statuses: readonly StoredStatus[];
}

/** An entry as it was when it matched. */
export interface BulkItem {
  readonly id: number;
  readonly version: number;
  /** Only for a `queued` job, whose payload is read when the action is applied: the size of that payload. */
  readonly size?: number;
}

export interface BulkChunk {
  readonly actionId: number;
  readonly number: number;
  readonly plan: BulkPlan;
  readonly items: readonly BulkItem[];
}

/** A chunk ends early once the payloads that it has to read are this large. */
const CHUNK_BYTES = 4 * 1024 * 1024;

/** The id for the next bulk action. */
export const NEXT_BULK_ID: Statement<{ nextId: number }> = {
  sql: sql`select coalesce(max(id), 0) + 1 as "nextId" from reprise_bulk_actions`,
};

interface UnappliedChunk {
  readonly actionId: number;
  readonly items: string;
}

export const UNAPPLIED_CHUNKS: Statement<UnappliedChunk> = {
  sql: sql`select action_id as "actionId", items from reprise_bulk_chunks order by action_id`,
};

/** The first action that has yet to be applied to any of these entries. A new action on them must wait for it. */
export function overlappingAction(chunks: readonly UnappliedChunk[], items: readonly BulkItem[]): number | undefined {
  if (chunks.length === 0) return undefined;
  const ids = new Set(items.map(({ id }) => id));
  return chunks.find((chunk) => (JSON.parse(chunk.items) as BulkItem[]).some(({ id }) => ids.has(id)))?.actionId;
}

/** Records a bulk action. It is a `Conflict` if another has taken the id, which may have changed what matches. */
export function recordBulkStatements(
  store: Store,
  id: number,
  plan: BulkPlan,
  items: readonly BulkItem[],
  chunkSize: number,
): Statement[] {
  const chunks = inputOf([...inChunks(items, chunkSize).entries()], {
    action_id: integer(() => id),
    number: integer(([number]) => number),
    items: text(([, chunk]) => JSON.stringify(chunk, ['id', 'version'])),
  });
  const record = sql`
    insert into reprise_bulk_actions (id, at, plan, replay_id)
    values (${id}, ${store.now()}, ${JSON.stringify(plan)}, ${'replayId' in plan.action ? plan.action.replayId : null})
    on conflict do nothing`;
  return [{ mustMatch: true, sql: record }, insertInput('reprise_bulk_chunks', chunks)];
}

function inChunks(items: readonly BulkItem[], chunkSize: number): BulkItem[][] {
  const chunks: BulkItem[][] = [];
  let bytes = 0;
  for (const item of items) {
    const last = chunks.at(-1);
    if (last && last.length < chunkSize && bytes < CHUNK_BYTES) last.push(item);
    else {
      chunks.push([item]);
      bytes = 0;
    }
    bytes += item.size ?? 0;
  }
  return chunks;
}

/** One of several disjoint sets of an action's chunks. Different partitions can be applied at the same time. */
export interface Partition {
  readonly index: number;
  readonly of: number;
}

/** Which bulk actions to apply: one, those recorded at or before a time, or with neither field all of them. */
export interface BulkScope {
  readonly actionId?: number;
  readonly recordedBy?: number;
}

/** Reads the partition's first chunk that has not been applied, among the actions in the scope. */
export async function readNextChunk(store: Store, scope: BulkScope, partition: Partition): Promise<BulkChunk | null> {
  const { actionId, recordedBy = Number.MAX_SAFE_INTEGER } = scope;
  const ofAction = actionId === undefined ? empty : sql`and c.action_id = ${actionId}`;
  const [row] = await store.rows<{ actionId: number; number: number; plan: string; items: string }>({
    sql: sql`
      select c.action_id as "actionId", c.number, a.plan, c.items
      from reprise_bulk_chunks c join reprise_bulk_actions a on ${equalsColumn('a.id', 'c.action_id')}
      where a.at <= ${recordedBy} ${ofAction} and c.number % ${partition.of} = ${partition.index}
      order by c.action_id, c.number limit 1`,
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

/** For a write that applies only a part of a chunk. It is a `Conflict` if another process has applied the chunk. */
export function keepChunkStatement({ actionId, number }: BulkChunk): Statement {
  return {
    mustMatch: true,
    sql: sql`update reprise_bulk_chunks set number = number where action_id = ${actionId} and number = ${number}`,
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
