import type { Sql } from 'sql-template-tag';
import { RepriseError } from '../core/reprise-error.ts';
import type { Row, Statement } from './statement.ts';

/**
 * How a list of statements runs. A `write` is one transaction, synced to disk before it resolves.
 * A `read` is quick. A `scan` may be slow, sees one snapshot, and must not hold up the other two.
 * A `lookup` is a scan that only follows keys, as a read does.
 * A `migrate` is a write that may take as long as it needs.
 */
export type Mode = 'write' | 'read' | 'scan' | 'lookup' | 'migrate';

/** Whether it must run apart from writes and quick reads. */
export function mayBeSlow(mode: Mode): boolean {
  return mode === 'scan' || mode === 'lookup';
}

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
  /** Runs statements inside the caller's own transaction, and hints at the queue, if one is given, when that commits. */
  runInside?(transaction: unknown, statements: readonly Statement[], hintQueue?: string): Promise<Row[][]>;
  /** The same for a database whose transactions are synchronous. */
  runInsideNow?<Result>(transaction: unknown, work: (run: RunNow) => Result): Result;
  /** Tells other processes that a queue has work, sooner than their polling would. A hint may be lost. */
  readonly hints?: { send(queue: string): void; listen(onHint: (queue: string) => void): void; isListening(): boolean };
  /** Gives a little free space back to the file system, and says whether to do so again at once. */
  reclaimSpace?(): Promise<boolean>;
  close(): Promise<void>;
}

/** Runs one statement at once. */
export type RunNow = <Result>(statement: Statement<Result>) => Result[];

/** The few places where the databases need different SQL. Conditions that must use an index are in `lookups.ts`. */
export interface Dialect {
  /** The type of a 64-bit whole number. */
  readonly integer: string;
  /** What follows the definition of a table that is best stored in the order of its composite key. */
  readonly clustered: string;
  /** The function that finds one text in another. */
  readonly position: string;
  /** The function that makes a JSON list of its arguments. */
  readonly jsonArray: string;
  /** The column by which a locked row is found again soonest. */
  readonly rowPlace: string;
  /** Selects `place` and `size` of the first live jobs that are `due`, lane by lane, for this transaction alone. */
  dueJobs(due: Sql, lanes: readonly number[], limit: number): Sql;
  /** The condition that `column` is one of the `values` selected, met by index lookups. */
  among(column: string, values: Sql): Sql;
  /** Deletes the rows that equal a row of the input in all these columns, of which the first `keyLength` find the row. */
  deleteInput(table: string, columns: readonly string[], keyLength: number): Sql;
  /** Selects a row if the table exists. */
  hasTable(name: string): Sql;
  /** Opens each transaction that changes the schema. */
  readonly beforeMigration: readonly Sql[];
  /** The statements that fit a table for rows that come and go all the time. */
  churning(table: string): string[];
  /** Only for a database in which a caller's open transaction locks single keys while other writes go on. */
  readonly keyLocks?: KeyLocks;
}

/** The SQL with which a write avoids waiting for a key that another transaction has locked. */
export interface KeyLocks {
  /** The condition that the key `k` is one of the input, and that no other transaction has locked it. */
  readonly unlockedInInput: Sql;
  /** Makes these statements of a write fail with `LockTimeout` if they have to wait for more than a moment. */
  withoutWaiting(statements: readonly Statement[]): Statement[];
  /** A write that changes nothing. Its last statement gives a row for each list: the index of its first locked key, or -1. */
  findLocked(lists: readonly (readonly { queue: string; name: string }[])[]): Statement<{ index: number }>[];
}

/** A write was rolled back because a row was no longer as it had been read. Read again and decide again. */
export class Conflict extends Error {
  override readonly name: string = 'Conflict';
}

/** A write was rolled back because it waited too long for another transaction's lock. */
export class LockTimeout extends RepriseError {
  constructor(message: string) {
    super('unavailable', message);
  }
}
