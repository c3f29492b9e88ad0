import type { Dialect } from './driver.ts';
import type { Column, Statement } from './statement.ts';

/**
 * Deletes the rows that equal a row of the input. The input's columns have the same names as the table's. The first
 * `keyLength` columns are looked up in an index, and the others are only compared.
 */
export function deleteInput(
  dialect: Dialect,
  table: string,
  input: readonly Column[],
  keyLength = input.length,
): Statement {
  const columns = input.map(({ name }) => name);
  return { sql: dialect.deleteInput(table, columns, keyLength), input };
}
