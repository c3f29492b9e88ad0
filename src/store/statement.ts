import { empty, join, raw, type Sql } from 'sql-template-tag';

export type Value = string | number | null;
export type Row = Record<string, unknown>;

/** One column of a statement's input. */
export interface Column {
  readonly name: string;
  readonly type: 'integer' | 'real' | 'text';
  readonly values: readonly Value[];
}

/** The statements that have a name. Add a name here when a test needs to recognise another statement. */
export type StatementName =
  | 'addJobs'
  | 'claimJobs'
  | 'renewLeases'
  | 'storeSteps'
  | 'insertAttempts'
  | 'insertEntries'
  | 'insertNotifications'
  | 'insertAuditRecord'
  | 'readHeldEntries'
  | 'mergeSearchSegments'
  | 'takeBulkChunk';

/** One SQL statement that gives rows of type `Result`. */
export interface Statement<Result = unknown> {
  readonly sql: Sql;
  /** Rows that the SQL reads as the table `input`. A driver may run the statement on them in parts. */
  readonly input?: readonly Column[];
  /** The statement must change one row for each row of input (or one, without input), or the write is a `Conflict`. */
  readonly mustMatch?: boolean;
  /**
   * Whether one query plan suits the statement for any values and any table sizes. PostgreSQL's driver keeps only such
   * statements prepared.
   */
  readonly reusable?: boolean;
  /** Lets a test that wraps a driver recognise the statement without reading its SQL. Drivers ignore it. */
  readonly name?: StatementName;
  /** This field is never set. It exists so that TypeScript can infer the type of the rows. */
  readonly result?: Result;
}

/** A statement with no rows of input is not sent. */
export const NO_STATEMENT: Statement<never> = { sql: empty, input: [] };

interface ColumnReader<Item> {
  readonly type: Column['type'];
  readonly read: (item: Item) => Value;
}

export function integer<Item>(read: (item: Item) => number | null): ColumnReader<Item> {
  return { type: 'integer', read };
}

export function real<Item>(read: (item: Item) => number | null): ColumnReader<Item> {
  return { type: 'real', read };
}

export function text<Item>(read: (item: Item) => string | null): ColumnReader<Item> {
  return { type: 'text', read };
}

/** A statement's input: one row for each item. */
export function inputOf<Item>(items: readonly Item[], columns: Record<string, ColumnReader<NoInfer<Item>>>): Column[] {
  return Object.entries(columns).map(([name, { type, read }]) => ({ name, type, values: items.map(read) }));
}

export function idInput(ids: readonly number[]): Column[] {
  return [{ name: 'id', type: 'integer', values: ids }];
}

export function nameInput(names: readonly string[]): Column[] {
  return [{ name: 'name', type: 'text', values: names }];
}

export function queueInput(queues: readonly string[]): Column[] {
  return [{ name: 'queue', type: 'text', values: queues }];
}

export function named<Result>(name: StatementName, statement: Statement<Result>): Statement<Result> {
  return { ...statement, name };
}

/** Inserts the input into the columns of the same names. */
export function insertInput(table: string, input: readonly Column[], onConflict = ''): Statement {
  const names = input.map((column) => column.name).join(', ');
  // Without a WHERE, SQLite reads ON CONFLICT as part of a join.
  const sql = raw(`insert into ${table} (${names}) select ${names} from input where true ${onConflict}`);
  return { sql, input, reusable: true };
}

/** Inserts the input, and makes the write a `Conflict` if any row is there already. */
export function insertNew(table: string, input: readonly Column[]): Statement {
  return { sql: insertInput(table, input, 'on conflict do nothing').sql, input, mustMatch: true };
}

/** `where a and b …` from the conditions that are given. */
export function where(conditions: readonly (Sql | false | undefined)[]): Sql {
  const given = conditions.filter((condition): condition is Sql => Boolean(condition));
  return given.length === 0 ? empty : join(given, ' and ', 'where ');
}

export function inputLength(input: readonly Column[]): number {
  return input[0]?.values.length ?? 0;
}

/**
 * Marks the columns that have the same value in every row. Most columns of a batch do, and a driver then sends the
 * value once.
 */
export function splitConstants(input: readonly Column[]): { column: Column; constant: boolean }[] {
  // The first column is never treated as constant, because its length tells the database the number of rows.
  return input.map((column, index) => {
    const first = column.values[0];
    return { column, constant: index > 0 && column.values.every((value) => value === first) };
  });
}

/** The row that a counting statement returns. */
export interface Counted {
  readonly total: number | null;
}

export function totalOf([row]: readonly Counted[]): number {
  return row?.total ?? 0;
}
