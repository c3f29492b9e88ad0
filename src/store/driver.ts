import type { Sql } from 'sql-template-tag';
import type { Row, Statement } from './statement.ts';

/**
 * How a list of statements runs. A `write` is one transaction, synced to disk before it resolves.
 * A `read` is quick. A `scan` may be slow, sees one snapshot, and must not hold up the other two.
 */
export type Mode = 'write' | 'read' | 'scan';

/**
 * All that a database must provide. Nothing is read between the statements of a list, so one that has only
 * batches for transactions (D1) qualifies.
 */
export interface Driver {
  readonly dialect: Dialect;
  /** The database's clock, in epoch milliseconds. It decides due times and leases. */
  now(): number;
  /**
   * Gives each statement's rows. Rejects with `Conflict` when a `mustMatch` statement misses a row, and with the
   * code `unavailable` when trying again later may work.
   */
  run(mode: Mode, statements: readonly Statement[]): Promise<Row[][]>;
  close(): Promise<void>;
}

/** The few places where SQL must differ. */
export interface Dialect {
  /** The type of a 64-bit whole number. */
  readonly integer: string;
  /** What follows the definition of a table that is best stored in the order of its composite key. */
  readonly clustered: string;
  /** The function that finds one text in another. */
  readonly position: string;
  /** Selects `id` and `size` of a queue's first unleased due jobs, lane by lane, for this transaction alone. */
  dueJobs(queue: string, lanes: readonly number[], now: number, limit: number): Sql;
}

/** A write was rolled back because a row was no longer as it had been read. Read again and decide again. */
export class Conflict extends Error {
  override readonly name: string = 'Conflict';
}
