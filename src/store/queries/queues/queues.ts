import sql from 'sql-template-tag';
import { DEFAULT_HOLD_MS } from '../../../core/flow/breaker-policy.ts';
import { DEFAULT_OVERDUE_MS, type QueueDefinition } from '../../../core/queues/queue-definition.ts';
import { inInput } from '../../lookups.ts';
import { insertInput, queueInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

/**
 * The rank of each source of a queue's definition. A stored definition is replaced only by one of the same or a higher
 * rank.
 */
export const AUTHORITY = { mentioned: 0, configured: 1, worker: 2 } as const;

export interface StoredQueue {
  readonly name: string;
  readonly paused: boolean;
  /** Whether it was deleted or was removed from its configuration file, and has not been declared since. */
  readonly closed: boolean;
  readonly definition: QueueDefinition;
}

/** The named queues, or all of them. A closed queue is included only while it has jobs. */
export async function readQueues(store: Store, names?: readonly string[]): Promise<StoredQueue[]> {
  const all = sql`
    select name, paused, closed, definition from reprise_queues
    where (closed = 0 or name in (select queue from reprise_tallies group by queue having sum(change) > 0))`;
  const rows = await store.rows<{ name: string; paused: number; closed: number; definition: string }>(
    names
      ? { input: queueInput(names), sql: sql`${all} and ${inInput('name', 'queue')} order by name` }
      : { sql: sql`${all} order by name` },
  );
  return rows.map(({ name, paused, closed, definition }) => ({
    name,
    paused: paused === 1,
    closed: closed === 1,
    definition: toDefinition(definition),
  }));
}

/** Reads a queue's definition, even if the queue is closed, because code can still add a job to it. */
export async function readDefinition(store: Store, name: string): Promise<QueueDefinition | undefined> {
  const [row] = await store.rows<{ definition: string }>({
    sql: sql`select definition from reprise_queues where name = ${name}`,
  });
  return row && toDefinition(row.definition);
}

/** Reads a queue's definition inside the caller's synchronous transaction. */
export function readDefinitionNow(store: Store, name: string, transaction: unknown): QueueDefinition | undefined {
  // An update waits for the write lock. After a plain read, SQLite would refuse the transaction's next write at once if
  // another connection were writing.
  const select: Statement<{ definition: string }> = {
    sql: sql`update reprise_queues set paused = paused where name = ${name} returning definition`,
  };
  const [row] = store.insideNow(transaction, (run) => run(select));
  return row && toDefinition(row.definition);
}

/** Options that were added after a definition was published are missing from it, and get their defaults. */
function toDefinition(text: string): QueueDefinition {
  const stored = JSON.parse(text);
  const breaker = stored.breaker ? { holdForMs: DEFAULT_HOLD_MS, ...stored.breaker } : null;
  const added = { rateLimit: null, autoReplay: null, groups: null, order: null, globalConcurrency: null };
  return { ...added, overdueAfterMs: DEFAULT_OVERDUE_MS, ...stored, breaker };
}

export function publishQueueStatement(name: string, definition: QueueDefinition, authority: number): Statement {
  return {
    sql: sql`
      insert into reprise_queues as q (name, vendor, definition, authority, skips_dead_letters)
      values (${name}, ${definition.vendor}, ${JSON.stringify(definition)}, ${authority}, ${definition.order?.onDeadLetter === 'skip' ? 1 : 0})
      on conflict (name) do update
        set file = null, vendor = excluded.vendor, definition = excluded.definition, authority = excluded.authority,
          skips_dead_letters = excluded.skips_dead_letters
        where excluded.authority >= q.authority`,
  };
}

/** Opens those of the queues that are closed. A declaration of any rank does this. */
export function openQueuesStatement(names: readonly string[]): Statement {
  return {
    input: queueInput(names),
    sql: sql`update reprise_queues set closed = 0 where ${inInput('name', 'queue')} and closed = 1`,
  };
}

/** Creates each queue's gate, the row that holds its rate limit and circuit breaker state, if it is missing. */
export function createGatesStatement(names: readonly string[]): Statement {
  return insertInput('reprise_gates', queueInput(names), 'on conflict do nothing');
}

export function setPausedStatement(name: string, paused: boolean): Statement {
  return { sql: sql`update reprise_queues set paused = ${paused ? 1 : 0} where name = ${name}` };
}
