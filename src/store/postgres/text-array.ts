import type { Column } from '../statement.ts';

/** A column as an array in PostgreSQL's text format, for a connection that cannot send binary parameters. */
export function textArray({ values }: Column): string {
  const elements = values.map((value) => {
    if (typeof value === 'string') return `"${value.replace(/["\\]/g, '\\$&')}"`;
    return String(value);
  });
  return `{${elements.join(',')}}`;
}
