import { RepriseError } from '../../core/reprise-error.ts';
import { Conflict, type Driver } from '../driver.ts';
import { render } from '../lookups.ts';
import { sqliteDialect } from '../sqlite/sqlite-dialect.ts';
import { sqliteSyntax } from '../sqlite/sqlite-syntax.ts';
import { type Column, inputLength, type Row, type Statement, type Value } from '../statement.ts';

/** The part of a D1 binding that Reprise uses. */
export interface D1Binding<Query = unknown> {
  prepare(text: string): { bind(...values: unknown[]): Query };
  batch(queries: Query[]): Promise<{ results: unknown[] }[]>;
}

/**
 * The most characters of input in one parameter. Even at three bytes for each character, this is under D1's limit of 2
 * MB.
 */
const PART_LENGTH = 600_000;

/** D1 holds 2,000,000 bytes in a row. The rest is left for the row's other columns. */
const LARGEST_VALUE_BYTES = 1_990_000;

/**
 * D1 does not abort a batch when an update misses a row. So this statement follows each `mustMatch` statement, and
 * raises an error (an invalid JSON path) if the number of changed rows is wrong.
 */
const GUARD = `select json_extract('1', case when changes() = ? then '$' else ? end)`;
const CONFLICT = 'reprise_conflict_';

/** A conflict that knows which statement of its list missed a row. */
export class StatementConflict extends Conflict {
  readonly index: number;

  constructor(index: number) {
    super('A row has changed');
    this.index = index;
  }
}

/** Some of an input's rows, as the query that selects them. */
interface Part {
  readonly select: string;
  readonly values: readonly Value[];
  readonly rows: number;
}

/** A driver for Cloudflare D1, where a batch is the only transaction. */
export function d1Driver<Query>(database: D1Binding<Query>, now: () => number = Date.now): Driver {
  function queriesFor({ sql, input, mustMatch }: Statement, index: number): Query[] {
    const { text, values } = render(sql, sqliteSyntax);
    const parts = input ? splitInput(input) : [null];
    return parts.flatMap((part) => {
      const opening =
        input && part ? `with input (${input.map(({ name }) => name).join(', ')}) as (${part.select}) ` : '';
      const query = database.prepare(opening + text).bind(...(part?.values ?? []), ...values);
      return mustMatch ? [query, database.prepare(GUARD).bind(part?.rows ?? 1, CONFLICT + index)] : [query];
    });
  }

  return {
    dialect: sqliteDialect,
    now,
    async run(_mode, statements) {
      const groups = statements.map(queriesFor);
      const replies = await database.batch(groups.flat()).catch((error: Error) => {
        throw explain(error);
      });
      return statements.map(({ mustMatch }, index) => {
        const own = replies.splice(0, groups[index]?.length);
        return mustMatch ? [] : own.flatMap(({ results }) => results as Row[]);
      });
    },
    close: async () => {},
  };
}

/** The input's rows as JSON, in parts that each fit one parameter. */
function splitInput(columns: readonly Column[]): Part[] {
  const select = `select ${columns.map((_, index) => `value ->> ${index}`).join(', ')} from json_each(?)`;
  const parts: Part[] = [];
  let rows: string[] = [];
  let length = 0;
  function endPart(): void {
    if (rows.length > 0) parts.push({ select, values: [`[${rows.join(',')}]`], rows: rows.length });
    rows = [];
    length = 0;
  }
  for (let index = 0; index < inputLength(columns); index++) {
    const values = columns.map((column) => column.values[index] ?? null);
    const row = JSON.stringify(values);
    if (length + row.length > PART_LENGTH) endPart();
    if (row.length > PART_LENGTH) parts.push(loneRow(columns, values));
    else {
      rows.push(row);
      length += row.length;
    }
  }
  endPart();
  return parts;
}

/** A large row is bound as it is, since escaping its quotes could double its size. */
function loneRow(columns: readonly Column[], values: readonly Value[]): Part {
  const bytes = Math.max(...values.map((value) => Buffer.byteLength(String(value))));
  if (bytes > LARGEST_VALUE_BYTES) {
    throw new RepriseError(
      'too_large',
      `D1 stores a payload of at most ${LARGEST_VALUE_BYTES} bytes, and this has ${bytes}. Nothing was stored.`,
    );
  }
  // D1 binds a whole number as a real.
  return { select: `select ${columns.map(({ type }) => `cast(? as ${type})`).join(', ')}`, values, rows: 1 };
}

function explain(error: Error): Error {
  const conflict = error.message.split(CONFLICT)[1];
  if (conflict !== undefined) return new StatementConflict(Number.parseInt(conflict, 10));
  if (error instanceof RepriseError || error.message.includes('SQLITE_')) return error;
  return new RepriseError('unavailable', `The database is unavailable: ${error.message}.`, { cause: error });
}
