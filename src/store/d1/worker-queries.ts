import sql from 'sql-template-tag';
import { HEARTBEAT_MS } from '../queries/queues/workers.ts';
import { type Counted, type Statement, totalOf } from '../statement.ts';
import type { Store } from '../store.ts';

// The queries that only a Cloudflare Worker needs.

/** The id under which the scheduled runs appear in the list of workers. */
export const CRON_WORKER = 'worker_cron';

/** What one invocation leaves for the next, as a Worker keeps nothing in memory. */
export interface Memory {
  readonly installation?: string;
  /** A digest of the declarations that were last published. */
  readonly declarations?: string;
  /** `Runs` as JSON. */
  readonly runs?: string;
}

/** How many scheduled runs there have been, when the last began, and how long after the one before. */
export interface Runs {
  readonly count: number;
  readonly at: number;
  readonly gapMs: number;
}

export async function readMemory(store: Store): Promise<Memory> {
  const rows = await store.rows<{ name: string; value: string }>({
    sql: sql`select name, value from reprise_settings where name in ('installation', 'declarations', 'runs')`,
  });
  return Object.fromEntries(rows.map(({ name, value }) => [name, value]));
}

export function rememberStatement(name: keyof Memory, value: string): Statement {
  return {
    sql: sql`
      insert into reprise_settings (name, value) values (${name}, ${value})
      on conflict (name) do update set value = excluded.value`,
  };
}

/** Renews the heartbeat of the scheduled runs, if it will soon expire. */
export async function renewCronHeartbeat(store: Store): Promise<void> {
  const now = store.now();
  await store.write([
    {
      sql: sql`update reprise_workers set seen_at = ${now} where id = ${CRON_WORKER} and seen_at < ${now - 2 * HEARTBEAT_MS}`,
    },
  ]);
}

/** Counts the entries that recorded bulk actions have not been applied to yet. */
export async function countUnapplied(store: Store, actionId: number): Promise<number> {
  const counted = await store.rows<Counted>({
    sql: sql`select sum(json_array_length(items)) as total from reprise_bulk_chunks where action_id = ${actionId}`,
  });
  return totalOf(counted);
}

export async function countAllEntries(store: Store): Promise<number> {
  const counted = await store.rows<Counted>({
    sql: sql`select sum(change) as total from reprise_tallies where status not in ('queued', 'succeeded')`,
  });
  return totalOf(counted);
}
