import sql from 'sql-template-tag';
import { inInput } from '../../lookups.ts';
import { type Counted, queueInput, type Statement, totalOf } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { deleteBridgeStatements } from '../bridges/bridge-states.ts';

// A closed queue keeps its row, because adds do not lock that row and one may commit at any later time. The queue is
// listed while it has jobs, so such a job is never out of sight, and it runs with the queue's options.

/** How many jobs keep a queue from being deleted. */
export interface Obstacles {
  readonly unfinished: number;
  readonly deadLetters: number;
}

const unfinishedIn = (queue: string) => sql`
  (select coalesce(sum(change), 0) from reprise_tallies where queue = ${queue} and status in ('queued', 'retrying', 'replaying'))`;

const deadLettersIn = (queue: string) => sql`
  (select coalesce(sum(change), 0) from reprise_tallies where queue = ${queue} and status = 'pending')`;

/** A job that was discarded during an attempt is not counted as unfinished, but it holds its lease until the attempt ends. */
const leasedIn = (queue: string) => sql`(select count(*) from reprise_live where token <> 0 and queue = ${queue})`;

export async function readObstacles(store: Store, queue: string): Promise<Obstacles> {
  const counts: Statement<Obstacles & { leased: number }> = {
    sql: sql`select ${unfinishedIn(queue)} as unfinished, ${deadLettersIn(queue)} as "deadLetters", ${leasedIn(queue)} as leased`,
  };
  const [[row]] = await store.scan([counts]);
  return { unfinished: Math.max(row?.unfinished ?? 0, row?.leased ?? 0), deadLetters: row?.deadLetters ?? 0 };
}

export async function countJobsOf(store: Store, queue: string): Promise<number> {
  const count: Statement<Counted> = {
    sql: sql`select sum(change) as total from reprise_tallies where queue = ${queue}`,
  };
  return totalOf((await store.scan([count]))[0]);
}

/**
 * Closes a queue, and resets its pause, rate limit, breaker and groups. It is a `Conflict` if the queue has any `Obstacles`.
 * Unless the queue `isServed`, any later declaration replaces its options.
 */
export function deleteQueueStatements(queue: string, isServed: boolean): Statement[] {
  return [
    {
      mustMatch: true,
      sql: sql`
        update reprise_queues set closed = 1, paused = 0, file = null, authority = authority * ${isServed ? 1 : 0}
        where name = ${queue} and ${unfinishedIn(queue)} + ${deadLettersIn(queue)} + ${leasedIn(queue)} = 0`,
    },
    {
      sql: sql`
        update reprise_gates set version = version + 1, turn_at = 0, is_open = 0, probe = 0, breaker = null
        where queue = ${queue}`,
    },
    // The check is repeated, because a job that has arrived since may be parked, and would need its group's row.
    { sql: sql`delete from reprise_groups where queue = ${queue} and ${unfinishedIn(queue)} = 0` },
    { sql: sql`delete from reprise_overdue where queue = ${queue}` },
    ...(isServed ? [] : deleteBridgeStatements(queue)),
    // A Cloudflare Worker then writes its declarations again, so the queues that it declares always exist.
    { sql: sql`delete from reprise_settings where name = 'declarations'` },
  ];
}

/** Records that these queues get their destinations from this configuration file. Any later declaration undoes it. */
export function markFileQueuesStatement(file: string, queues: readonly string[]): Statement {
  return {
    input: queueInput(queues),
    sql: sql`update reprise_queues set file = ${file} where ${inInput('name', 'queue')}`,
  };
}

export async function readFileQueues(store: Store, file: string): Promise<string[]> {
  const [rows] = await store.scan([
    { sql: sql`select name from reprise_queues where file = ${file}` } as Statement<{ name: string }>,
  ]);
  return rows.map(({ name }) => name);
}

/** Closes those of the queues that still belong to the file, and gives their names. */
export async function closeFileQueues(store: Store, file: string, queues: readonly string[]): Promise<string[]> {
  const close: Statement<{ name: string }> = {
    input: queueInput(queues),
    sql: sql`update reprise_queues set closed = 1, file = null where ${inInput('name', 'queue')} and file = ${file} returning name`,
  };
  return (await store.write([close]))[0].map(({ name }) => name);
}
