import sql, { raw, type Sql } from 'sql-template-tag';
import { type JobState, type Move, PRIORITY } from '../../../core/jobs/job-state.ts';
import type { Dialect } from '../../driver.ts';
import type { Statement } from '../../statement.ts';
import { BEHIND, BLOCKED, IS_BEHIND, IS_CLAIMABLE, OWN_LANE } from '../jobs/lanes.ts';
import { hasKeyOf, headOfKey, keyInput, type OrderKey, OrderKeys, openEntriesOfKey } from './order-keys.ts';

// Of the waiting and running jobs of an order key, one is the head. The others wait behind it in lanes that no claim
// reads. The head can be claimed, unless an earlier dead letter of its key blocks it. Every write that moves a job
// with an order key chooses that key's head again, so a head that ends is replaced in the same transaction.

/** The statements that go before and after the others in a write of these moves. */
export function orderStatements(dialect: Dialect, moves: readonly Move[]): { before: Statement[]; after: Statement[] } {
  const keys = new OrderKeys();
  const withWaitingJob = new OrderKeys();
  for (const { from, to } of moves.filter(hasOrderKey)) {
    if (!affectsKey(from) && !affectsKey(to)) continue;
    keys.add(from.queue, from);
    if (to && to.dueAt !== null) withWaitingJob.add(from.queue, from);
  }
  const { byQueue } = keys;
  return {
    before: lockStatements(
      dialect,
      byQueue.map(([queue]) => queue),
    ),
    after: byQueue.flatMap(([queue, own]) => [
      replaceHeadsStatement(dialect, queue, withWaitingJob.of(queue)),
      admitHeadsStatement(dialect, queue, own),
    ]),
  };
}

/**
 * Only one write at a time may choose heads in a queue. Two that ran together could each miss what the other has done,
 * and leave a key with no head or with two.
 */
export function lockStatements({ lockOrder }: Dialect, queues: readonly string[]): Statement[] {
  return lockOrder ? queues.map((queue) => ({ sql: lockOrder(queue), reusable: true })) : [];
}

/** Gives each of the keys a head if it has none, and blocks or unblocks each head that is not running. */
export function admitHeadsStatement(dialect: Dialect, queue: string, keys: readonly OrderKey[]): Statement {
  const blocked = isBlocked(queue);
  return {
    input: keyInput(keys),
    sql: sql`
      update reprise_live as l set lane = ${OWN_LANE} + case when ${blocked} then ${raw(String(BLOCKED))} else 0 end
      where ${isWaitingHead(dialect, queue)} and (not ${IS_CLAIMABLE} or ${blocked})`,
  };
}

/**
 * Puts a head that is not running behind an earlier job that an operator has brought back, as with a replay. A job that
 * has never changed does not pass the head: it was added at the same time as the head, and only committed later.
 */
function replaceHeadsStatement(dialect: Dialect, queue: string, keys: readonly OrderKey[]): Statement {
  return {
    input: keyInput(keys),
    sql: sql`
      update reprise_live as l set lane = ${OWN_LANE} + ${raw(String(BEHIND))}
      where ${isWaitingHead(dialect, queue)} and exists (
        select 1 from reprise_live b
        where ${hasKeyOf('b', 'l')} and ${IS_BEHIND} = true and b.order_position < l.order_position and b.version > 0)`,
  };
}

/**
 * A head is found by its id, because its place in the table changes if another write, such as a replace, updates it
 * meanwhile. `token < 1` is used because `token = 0` would let the planner read the whole index of waiting jobs.
 */
function isWaitingHead(dialect: Dialect, queue: string): Sql {
  const heads = sql`select (${headOfKey('id', 'input', sql`${queue}`)}) from input`;
  return sql`${dialect.among('id', heads)} and token < 1`;
}

/**
 * Whether an earlier entry holds the live row `l`. A dead letter does, also while it waits in a bulk replay. If the
 * queue skips dead letters, only the entries of one bulk replay wait for each other.
 */
function isBlocked(queue: string): Sql {
  const earlier = sql`select 1 from ${openEntriesOfKey('l')} and e.order_position < l.order_position`;
  const ownReplay = sql`select own.replay_id from reprise_entries own where own.id = l.id`;
  return sql`case
    when not exists (select 1 from reprise_queues where name = ${queue} and skips_dead_letters = 1)
      then (${earlier} and (e.status = 'pending' or e.held > 0) limit 1) is not null
    when l.priority = ${raw(String(PRIORITY.bulkReplay))}
      then (${earlier} and e.held > 0 and e.replay_id + 0 = (${ownReplay}) limit 1) is not null
    else false end`;
}

function hasOrderKey({ from }: Move): boolean {
  return from.orderKey !== null;
}

/** Whether a job in this state runs, waits, or can block the others of its key. */
function affectsKey(job: JobState | null): boolean {
  return job !== null && (job.dueAt !== null || job.status === 'pending' || job.status === 'retrying');
}
