import { RepriseError } from '../../core/reprise-error.ts';
import { Conflict, type Driver } from '../driver.ts';
import { sqliteDialect } from '../sqlite/sqlite-dialect.ts';
import { type Column, inputLength, type Row, type Statement } from '../statement.ts';

/** The part of a D1 binding that Reprise uses. */
export interface D1Binding<Query = unknown> {
  prepare(text: string): { bind(...values: unknown[]): Query };
  batch(queries: Query[]): Promise<{ results: unknown[] }[]>;
}

/** Characters of input in one parameter. At three bytes each, they stay under D1's 2 MB. */
const PART_LENGTH = 600_000;

/** An update that misses a row does not abort a batch, so a statement that then fails on purpose follows it. */
const CONFLICT = 'reprise_conflict';
const GUARD = `select json_extract('1', case when changes() = ? then '$' else '${CONFLICT}' end)`;

/** A driver for Cloudflare D1, where a batch is the only transaction. */
export function d1Driver<Query>(database: D1Binding<Query>, now: () => number = Date.now): Driver {
  function queriesFor({ sql, input, mustMatch }: Statement): Query[] {
    const parts = input ? splitInput(input) : [null];
    return parts.flatMap((rows) => {
      const query =
        input && rows
          ? database.prepare(`${readInput(input)} ${sql.sql}`).bind(`[${rows.join(',')}]`, ...sql.values)
          : database.prepare(sql.sql).bind(...sql.values);
      return mustMatch ? [query, database.prepare(GUARD).bind(rows?.length ?? 1)] : [query];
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

function readInput(columns: readonly Column[]): string {
  const values = columns.map((_, index) => `value ->> ${index}`);
  return `with input (${columns.map(({ name }) => name).join(', ')}) as (select ${values.join(', ')} from json_each(?))`;
}

/** The input's rows as JSON, in parts that each fit one parameter. */
function splitInput(columns: readonly Column[]): string[][] {
  const parts: string[][] = [];
  let length = Infinity;
  for (let index = 0; index < inputLength(columns); index++) {
    const row = JSON.stringify(columns.map(({ values }) => values[index]));
    length += row.length;
    if (length > PART_LENGTH) {
      parts.push([]);
      length = row.length;
    }
    parts.at(-1)?.push(row);
  }
  return parts;
}

function explain(error: Error): Error {
  if (error.message.includes(CONFLICT)) return new Conflict('A row has changed');
  if (error.message.includes('SQLITE_')) return error;
  return new RepriseError('unavailable', `The database is unavailable: ${error.message}.`, { cause: error });
}
