import type { Connection, FieldDef, Submittable } from 'pg';
import type { Row } from '../statement.ts';
import { forgetPrepared, prepare } from './prepared.ts';
import type { Query } from './translate.ts';

/** The part of a `pg` client that Reprise uses. */
export interface PostgresClient {
  query(query: never): unknown;
}

/** The type ids of the whole and fractional numbers. Reprise stores none that a JavaScript number cannot hold. */
const NUMBER_TYPES = new Set([20, 21, 23, 700, 701, 1700]);

/**
 * Sends queries back to back and gives the rows of each. A whole transaction then costs one round trip, and holds
 * no lock while it waits for this process, which may be busy or frozen.
 */
export function sendAll(client: PostgresClient, queries: readonly Query[]): Promise<Row[][]> {
  return new Promise((resolve, reject) => {
    client.query(new PipelinedQueries(queries, resolve, reject) as never);
  });
}

/** `pg` calls these methods as the server's messages arrive. */
class PipelinedQueries implements Submittable {
  readonly #queries: readonly Query[];
  readonly #resolve: (results: Row[][]) => void;
  readonly #results: Row[][] = [];
  #connection: Connection | undefined;
  #rows: Row[] = [];
  #fields: readonly { name: string; isNumber: boolean }[] = [];
  #blank: Row = {};
  readonly handleError: (error: unknown) => void;
  /** A client with `query_timeout` puts the function that stops its timer here. */
  callback: ((error: null) => void) | undefined;

  constructor(queries: readonly Query[], resolve: (results: Row[][]) => void, reject: (error: unknown) => void) {
    this.#queries = queries;
    this.#resolve = resolve;
    this.handleError = (error) => {
      if (this.#connection) forgetPrepared(this.#connection);
      this.callback?.(null);
      reject(error);
    };
  }

  submit(connection: Connection): void {
    connection.stream.cork();
    this.#connection = connection;
    for (const query of this.#queries) {
      connection.bind({ statement: prepare(connection, query), values: query.values as never }, true);
      connection.describe({ type: 'P' }, true);
      connection.execute(null, true);
    }
    connection.sync();
    connection.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: FieldDef[] }): void {
    this.#fields = fields.map(({ name, dataTypeID }) => ({ name, isNumber: NUMBER_TYPES.has(dataTypeID) }));
    this.#blank = Object.fromEntries(fields.map(({ name }) => [name, null]));
  }

  handleDataRow({ fields: values }: { fields: (string | null)[] }): void {
    const row = { ...this.#blank };
    let index = 0;
    for (const { name, isNumber } of this.#fields) {
      const value = values[index++];
      if (value !== null) row[name] = isNumber ? Number(value) : value;
    }
    this.#rows.push(row);
  }

  handleCommandComplete(): void {
    this.#results.push(this.#rows);
    this.#rows = [];
  }

  handleReadyForQuery(): void {
    this.callback?.(null);
    this.#resolve(this.#results);
  }
}
