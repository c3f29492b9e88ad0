import { type Column, inputLength, type Statement, splitConstants, type Value } from '../statement.ts';
import { binaryArray } from './binary-array.ts';

/** A statement as PostgreSQL is sent it. */
export interface Query {
  readonly text: string;
  readonly values: readonly (string | Buffer | null)[];
  /** Whether one plan suits it whatever its values and the tables' sizes, so that it may be kept prepared. */
  readonly reusable?: boolean;
}

export const plain = (text: string): Query => ({ text, values: [] });

/** Part of the error by which the server itself rolls back a write that missed a row. */
export const CONFLICT = 'rows still match, so Reprise will read them again';

const TYPES: Record<Column['type'], string> = { integer: 'int8', real: 'float8', text: 'text' };

/** Shared SQL in PostgreSQL's terms. The text never holds a user's value, so patterns can safely rewrite it. */
export function translate({ sql, input, mustMatch }: Statement, schema: string): Query {
  const values = (sql.values as Value[]).map(asText) as (string | Buffer | null)[];
  const text = sql.text
    // A search path would not survive a pooler, and would disturb a caller's own transaction. A name in quotes
    // is the schema's, which may begin as the tables' do.
    .replace(/(?<!index |")\breprise_/g, `"${schema}".$&`)
    // A queue's tables can fill in a moment while their statistics still say "empty", and the planner then reads
    // them whole for each row. An array can be neither hashed nor merged, which leaves it only the index lookup.
    .replace(/ == ([\w.]+)/g, ' = any(array[$1])')
    .replace(/(?<!not) in (\(select \w+ from input\))/g, ' = any(array$1)');
  const tables = input ? [inputTable(input, values, sql.text)] : [];
  const reusable = /^insert into [^(]+\([^)]+\) select [\w, ]+ from input where true/.test(text);
  if (!mustMatch) return { text: input ? `with ${tables[0]} ${text}` : text, values, reusable };
  const expected = values.push(String(input ? inputLength(input) : 1));
  const check = `select case when count(*) <> $${expected} then (count(*) || ' ${CONFLICT}')::int end from changed`;
  return { text: `with ${[...tables, `changed as (${text} returning 1)`].join(', ')} ${check}`, values };
}

function inputTable(input: readonly Column[], values: (string | Buffer | null)[], text: string): string {
  const arrays: string[] = [];
  const selectList = splitConstants(input).map(({ column, constant }) => {
    const type = TYPES[column.type];
    // Given a constant for one part of a key, the planner reads all the rows that share it, and looks up none.
    if (constant && !text.includes(` == input.${column.name}`))
      return `$${values.push(asText(column.values[0] ?? null))}::${type} as ${column.name}`;
    return `c${arrays.push(`$${values.push(binaryArray(column))}::${type}[]`)} as ${column.name}`;
  });
  const names = arrays.map((_, index) => `c${index + 1}`);
  // In the select list, unnest streams its rows. In FROM it would first store them all.
  const rows = arrays.map((array, index) => `unnest(${array}) as ${names[index]}`);
  return `input as not materialized (select ${selectList.join(', ')} from (select ${rows.join(', ')}) as arrays)`;
}

function asText(value: Value): string | null {
  return value === null ? null : String(value);
}
