import type { Sql } from 'sql-template-tag';
import { Lookup, render } from '../lookups.ts';
import { type Column, inputLength, type Statement, splitConstants, type Value } from '../statement.ts';
import { binaryArray } from './binary-array.ts';
import { postgresSyntax } from './postgres-syntax.ts';
import { qualifyNames } from './qualify-names.ts';

/** A statement in the form that is sent to PostgreSQL. */
export interface Query {
  readonly text: string;
  readonly values: readonly (string | Buffer | null)[];
  /** Whether one plan suits it whatever its values and the tables' sizes, so that it may be kept prepared. */
  readonly reusable?: boolean;
}

export const plain = (text: string): Query => ({ text, values: [] });

/**
 * A `mustMatch` statement that misses a row makes the server raise an error containing this text, which rolls the write
 * back.
 */
export const CONFLICT = 'rows still match, so Reprise will read them again';

const TYPES: Record<Column['type'], string> = { integer: 'int8', real: 'float8', text: 'text' };

/** Writes a column of a statement's input as one parameter. */
export type EncodeArray = (column: Column) => string | Buffer;

/** Turns a statement of the shared SQL into a query for PostgreSQL. */
export function translate(
  { sql, input, mustMatch, reusable }: Statement,
  schema: string,
  encodeArray: EncodeArray = binaryArray,
): Query {
  const rendered = render(sql, postgresSyntax);
  const text = qualifyNames(rendered.text, schema);
  const values: (string | Buffer | null)[] = rendered.values.map(asText);
  const tables = input ? [inputTable(input, values, sql, encodeArray)] : [];
  if (!mustMatch) return { text: input ? `with ${tables[0]} ${text}` : text, values, reusable };
  const expected = values.push(String(input ? inputLength(input) : 1));
  const check = `select case when count(*) <> $${expected} then (count(*) || ' ${CONFLICT}')::int end from changed`;
  return { text: `with ${[...tables, `changed as (${text} returning 1)`].join(', ')} ${check}`, values, reusable };
}

/** The definition of the table `input`. Its parameters are appended to `values`. */
function inputTable(
  input: readonly Column[],
  values: (string | Buffer | null)[],
  sql: Sql,
  encodeArray: EncodeArray,
): string {
  const arrays: string[] = [];
  const selectList = splitConstants(input).map(({ column, constant }) => {
    const type = TYPES[column.type];
    // A column that is used in a lookup stays an array even if all its values are equal. Given a constant for one part
    // of a key, the planner would read every row that has this value, instead of looking up each whole key.
    if (constant && !isLookedUp(column, sql))
      return `$${values.push(asText(column.values[0] ?? null))}::${type} as ${column.name}`;
    return `c${arrays.push(`$${values.push(encodeArray(column))}::${type}[]`)} as ${column.name}`;
  });
  const names = arrays.map((_, index) => `c${index + 1}`);
  // In the select list, unnest streams its rows. In FROM it would first store them all.
  const rows = arrays.map((array, index) => `unnest(${array}) as ${names[index]}`);
  return `input as not materialized (select ${selectList.join(', ')} from (select ${rows.join(', ')}) as arrays)`;
}

function isLookedUp({ name }: Column, sql: Sql): boolean {
  return sql.values.some((part) => part instanceof Lookup && part.kind === 'equalsInput' && part.source === name);
}

function asText(value: Value): string | null {
  return value === null ? null : String(value);
}
