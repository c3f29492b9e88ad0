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
  readonly definition: QueueDefinition;
}

/** The named queues, or all of them. */
export async function readQueues(store: Store, names?: readonly string[]): Promise<StoredQueue[]> {
  const all = sql`select name, paused, definition from reprise_queues`;
  const rows = await store.rows<{ name: string; paused: number; definition: string }>(
    names
      ? { input: queueInput(names), sql: sql`${all} where ${inInput('name', 'queue')} order by name` }
      : { sql: sql`${all} order by name` },
  );
  return rows.map(({ name, paused, definition }) => ({
    name,
    paused: paused === 1,
    definition: toDefinition(definition),
  }));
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
        set vendor = excluded.vendor, definition = excluded.definition, authority = excluded.authority,
          skips_dead_letters = excluded.skips_dead_letters
        where excluded.authority >= q.authority`,
  };
}

/** Creates each queue's gate, the row that holds its rate limit and circuit breaker state, if it is missing. */
export function createGatesStatement(names: readonly string[]): Statement {
  return insertInput('reprise_gates', queueInput(names), 'on conflict do nothing');
}

export function setPausedStatement(name: string, paused: boolean): Statement {
  return { sql: sql`update reprise_queues set paused = ${paused ? 1 : 0} where name = ${name}` };
}
