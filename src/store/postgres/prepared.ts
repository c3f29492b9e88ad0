import { createHash } from 'node:crypto';
import type { Connection } from 'pg';
import type { Query } from './translate.ts';

const MOST_STATEMENTS = 100;

/** The names of the statements that each connection has prepared, by their text. */
const prepared = new WeakMap<Connection, Map<string, string>>();

/** Only for a connection that is Reprise's own and direct: a pooler may give each transaction another session. */
export function allowPreparing(connection: Connection): void {
  prepared.set(connection, new Map());
}

/**
 * Forgets a connection's prepared statements after an error. The server skips all messages after the failed one, so
 * some were never prepared.
 */
export function forgetPrepared(connection: Connection): void {
  prepared.get(connection)?.clear();
}

/** Asks the server to parse a query, unless it is already prepared on this connection. Returns the statement's name. */
export function prepare(connection: Connection, { text, reusable }: Query): string {
  const names = reusable ? prepared.get(connection) : undefined;
  const known = names?.get(text);
  if (known) return known;
  let name = '';
  if (names && names.size < MOST_STATEMENTS) {
    name = `reprise_${createHash('sha256').update(text).digest('hex').slice(0, 32)}`;
    names.set(text, name);
    connection.close({ type: 'S', name }, true);
  }
  connection.parse({ name, text, types: [] }, true);
  return name;
}
