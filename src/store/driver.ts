import type { Sql } from 'sql-template-tag';
import { RepriseError } from '../core/reprise-error.ts';
import type { Row, Statement } from './statement.ts';

/**
 * How a list of statements runs. A `write` is one transaction, which is synced to disk before it resolves. A `read` is
 * a quick query. A `scan` may be slow, sees one snapshot, and must not delay writes and reads. A `lookup` runs like a
 * scan, but finds its rows only through indexes. A `migrate` is a write that may take as long as it needs.
 */
export type Mode = 'write' | 'read' | 'scan' | 'lookup' | 'migrate';

/** Whether statements of this mode need a separate connection, so that they cannot delay writes and quick reads. */
export function mayBeSlow(mode: Mode): boolean {
  return mode === 'scan' || mode === 'lookup';
}

/**
 * Everything that a database must provide. All the statements of a transaction are given at once, so none can depend on
 * the rows that an earlier one returns. This makes D1 usable, where the only kind of transaction is a batch.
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
  /**
   * Runs statements inside the caller's own transaction. If `hintQueue` is given, other processes are told at the
   * commit that this queue has work.
   */
  runInside?(transaction: unknown, statements: readonly Statement[], hintQueue?: string): Promise<Row[][]>;
  /** Runs `work` inside the caller's own transaction, for a database whose transactions are synchronous. */
  runInsideNow?<Result>(transaction: unknown, work: (run: RunNow) => Result): Result;
  /** Tells other processes that a queue has work, sooner than their polling would. A hint may be lost. */
  readonly hints?: { send(queue: string): void; listen(onHint: (queue: string) => void): void; isListening(): boolean };
  /** Gives a little free space back to the file system, and says whether to do so again at once. */
  reclaimSpace?(): Promise<boolean>;
  /** Removes the bytes of deleted rows from the database's files. Gives null, or why that was not possible. */
  overwriteDeleted?(): Promise<string | null>;
  /** Whether `overwriteDeleted`, in any process, is keeping writers waiting or did so a moment ago. */
  isRewriting?(): boolean;
  close(): Promise<void>;
}

/** Runs one statement synchronously. */
export type RunNow = <Result>(statement: Statement<Result>) => Result[];

/** The few places where the databases need different SQL. Conditions that must use an index are in `lookups.ts`. */
export interface Dialect {
  /** The type of a 64-bit whole number. */
  readonly integer: string;
  /** The words after `create table (…)` that store the table in the order of its primary key. */
  readonly clustered: string;
  /** The function that finds one text in another. */
  readonly position: string;
  /** The quickest test for a piece of text, which has no `%` or `_`. It may ignore the case of ASCII letters. */
  mayContain(text: Sql, piece: string): Sql;
  /** The function that makes a JSON list of its arguments. */
  readonly jsonArray: string;
  /** Selects each text of a JSON list, as the column `value`. */
  jsonTexts(list: Sql): Sql;
  /** The column that is the fastest way to find a row again after it has been locked. */
  readonly rowPlace: string;
  /** The words after a select that keep its rows unchanged until the commit, and leave out rows that are being changed. */
  readonly shareLock: string;
  /** Like `shareLock`, for rows that the transaction will change. It is empty where writes run one at a time. */
  readonly updateLock: string;
  /**
   * Selects `place` (the `rowPlace` column) and `size` of the first live jobs that meet `due`, in the order of `lanes`.
   * No other transaction can claim the selected jobs until this one ends.
   */
  dueJobs(due: Sql, lanes: readonly number[], limit: number): Sql;
  /** The condition that `column` has one of the values that the query `values` selects. It uses the column's index. */
  among(column: string, values: Sql): Sql;
  /**
   * Deletes the rows that equal an input row in all these columns. The first `keyLength` columns are the indexed key.
   */
  deleteInput(table: string, columns: readonly string[], keyLength: number): Sql;
  /**
   * Numbers the jobs that have an order key. After the statement `reserve`, the expression `latest` is the highest of
   * `count` consecutive numbers. All of them are above the numbers of every transaction that has already committed.
   */
  readonly orderPositions: { reserve(count: number): Sql; readonly latest: Sql };
  /** Locks a queue's order keys until the transaction ends. A database with only one writer at a time needs no lock. */
  lockOrder?(queue: string): Sql;
  /** Selects a row if the table exists. */
  hasTable(name: string): Sql;
  /** The statements that run first in each transaction that changes the schema. */
  readonly beforeMigration: readonly Sql[];
  /** The statements that tune a table in which rows are inserted and deleted all the time. */
  tuneForChurn(table: string): string[];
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
