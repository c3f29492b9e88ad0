import sql, { join, raw } from 'sql-template-tag';
import { equalsInput } from '../../lookups.ts';
import type { Column, Statement, Value } from '../../statement.ts';

/** A column of text, and the columns that identify its row. The names are written in the source. */
export interface StoredText {
  readonly table: string;
  readonly keys: readonly string[];
  readonly column: string;
  /** Whether the row has a `version`, which must rise so that a process that read the old text cannot write it back. */
  readonly isVersioned?: boolean;
}

/** The key columns of a row, and its text. */
export type TextRow = Record<string, Value> & { readonly text: string };

/** Stores what `replace` makes of each text. A row that has changed since it was read is left as it is. */
export function replaceTextsStatement(
  { table, keys, column, isVersioned }: StoredText,
  rows: readonly TextRow[],
  replace: (text: string) => string,
): Statement {
  const changed = rows.map((row) => ({ row, text: replace(row.text) })).filter(({ row, text }) => text !== row.text);
  const keyColumns = keys.map((name): Column => {
    const values = changed.map(({ row }) => row[name] ?? null);
    return { name, type: typeof values[0] === 'number' ? 'integer' : 'text', values };
  });
  const sameRow = keys.map((key) => sql`${equalsInput(`t.${key}`, key)}`);
  return {
    input: [
      ...keyColumns,
      { name: 'old_text', type: 'text', values: changed.map(({ row }) => row.text) },
      { name: 'new_text', type: 'text', values: changed.map(({ text }) => text) },
    ],
    sql: sql`
      update ${raw(table)} as t set ${raw(column)} = input.new_text ${raw(isVersioned ? ', version = t.version + 1' : '')}
      from input where ${join(sameRow, ' and ')} and t.${raw(column)} = input.old_text`,
  };
}
