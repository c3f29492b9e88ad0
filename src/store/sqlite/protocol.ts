import type { Mode } from '../driver.ts';
import { render } from '../lookups.ts';
import { type Column, inputLength, type Row, type Statement, splitConstants, type Value } from '../statement.ts';
import { sqliteSyntax } from './sqlite-syntax.ts';

// The plain data that passes between a driver and its connection, which may be on another thread.

/** A statement whose input has been split into the columns that are the same in every row, and those that vary. */
export interface PackedStatement {
  readonly text: string;
  readonly values: readonly unknown[];
  readonly mustMatch: boolean;
  readonly input: PackedInput | null;
}

export interface PackedInput {
  readonly length: number;
  /** The select list that puts the columns back in order, and the names to give them. */
  readonly selectList: string;
  readonly names: string;
  readonly constants: readonly Value[];
  readonly varying: readonly (readonly Value[])[];
}

export interface Request {
  readonly mode: Mode;
  readonly statements: readonly PackedStatement[];
}

/** Asks for one step of giving free space back. The reply has one result, with a row if another step could follow. */
export const RECLAIM = 'reclaim';

/** Asks for the file to be rewritten. The reply has one row, whose `warning` is null if that succeeded. */
export const OVERWRITE = 'overwrite';

/** What a database thread is sent. A null asks it to close its connection and end. */
export type Message = Request | typeof RECLAIM | typeof OVERWRITE | null;

/** Rows in a compact form: the whole first row, and all the values of each column that is not the same in every row. */
export interface PackedRows {
  readonly length: number;
  readonly first: Row;
  readonly varying: readonly (readonly [name: string, values: readonly unknown[]])[];
}

export interface SqliteFault {
  readonly code: string;
  readonly message: string;
}

export type Reply = { readonly results: readonly PackedRows[] } | { readonly fault: SqliteFault };

/** The code of the fault that stands for a `Conflict`. */
export const CONFLICT = 'REPRISE_CONFLICT';

export function packStatement({ sql, input, mustMatch = false }: Statement): PackedStatement {
  const { text, values } = render(sql, sqliteSyntax);
  return { text, values, mustMatch, input: input ? packInput(input) : null };
}

function packInput(columns: readonly Column[]): PackedInput {
  const constants: Value[] = [];
  const varying: (readonly Value[])[] = [];
  const selectList = splitConstants(columns).map(({ column: { values }, constant }) => {
    if (constant) {
      constants.push(values[0] ?? null);
      return '?';
    }
    return `column${varying.push(values)}`;
  });
  const names = columns.map(({ name }) => name).join(', ');
  return { length: inputLength(columns), selectList: selectList.join(', '), names, constants, varying };
}

export function packRows(names: readonly string[], rows: readonly (readonly unknown[])[]): PackedRows {
  const first = rows[0] ?? [];
  const varying = names.flatMap((name, index) =>
    rows.every((row) => row[index] === first[index]) ? [] : [[name, rows.map((row) => row[index])] as const],
  );
  return {
    length: rows.length,
    first: Object.fromEntries(first.map((value, index) => [names[index], value])),
    varying,
  };
}

export function unpackRows({ length, first, varying }: PackedRows): Row[] {
  const rows: Row[] = [];
  while (rows.length < length) rows.push({ ...first });
  for (const [name, values] of varying) {
    for (let index = 0; index < length; index++) (rows[index] as Row)[name] = values[index];
  }
  return rows;
}
