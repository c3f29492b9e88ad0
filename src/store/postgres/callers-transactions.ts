import { Conflict } from '../driver.ts';
import type { Row } from '../statement.ts';
import { binaryArray } from './binary-array.ts';
import { explainError, sqlStateOf } from './explain-error.ts';
import { runAsBlock } from './run-as-block.ts';
import { type PostgresClient, sendAll } from './send-all.ts';
import { textArray } from './text-array.ts';
import { needsAdapter, notATransaction, onAnotherDatabase } from './transaction-refusals.ts';
import { type EncodeArray, plain, type Query } from './translate.ts';

const NO_TRANSACTION = '25P01';
const FAILED_TRANSACTION = '25P02';
const NO_TABLE = '42P01';

/** Runs queries on callers' own clients, inside their transactions. */
export class CallersTransactions {
  readonly #installation: Query;
  readonly #readOurs: (query: Query) => Promise<Row[][]>;
  #ours: unknown;
  readonly #checked = new WeakSet<PostgresClient>();
  readonly #latest = new WeakMap<object, Promise<unknown>>();

  /** `readOurs` runs a query on one of Reprise's own connections. */
  constructor(schema: string, readOurs: (query: Query) => Promise<Row[][]>) {
    this.#installation = plain(`select value from "${schema}".reprise_settings where name = 'installation'`);
    this.#readOurs = readOurs;
  }

  /** Runs the queries that `write` gives. It is told how this kind of transaction needs arrays to be written. */
  async run(transaction: unknown, write: (encodeArray: EncodeArray) => readonly Query[]): Promise<Row[][]> {
    const given = Object(transaction);
    if (typeof given.query !== 'function') throw needsAdapter();
    if ('idleCount' in given) throw notATransaction();
    if (typeof given.connection?.parse === 'function') {
      const queries = write(binaryArray);
      return this.#inTurn(given, async () => {
        if (!this.#checked.has(given)) await this.#check(given);
        return runInSavepoint(given, queries);
      });
    }
    const queries = write(textArray);
    if (queries.length === 0) return [];
    const check = { text: this.#installation.text, expected: await this.#readOurInstallation() };
    return this.#inTurn(given, () => runAsBlock(given, queries, check));
  }

  /**
   * Calls on one client run one at a time. A query sent between another call's failure and its rollback would fail too.
   */
  #inTurn(client: object, run: () => Promise<Row[][]>): Promise<Row[][]> {
    const results = (this.#latest.get(client) ?? Promise.resolve()).then(run, run);
    this.#latest.set(client, results);
    return results;
  }

  async #readOurInstallation(): Promise<unknown> {
    this.#ours ??= (await this.#readOurs(this.#installation))[0]?.[0]?.value;
    return this.#ours;
  }

  /**
   * Checks that the client is connected to Reprise's database. Job ids are reserved there, and would clash with ids in
   * any other.
   */
  async #check(client: PostgresClient): Promise<void> {
    const [theirs] = await runInSavepoint(client, [this.#installation]).catch((error) => {
      if (sqlStateOf(error) === NO_TABLE) return [];
      throw error;
    });
    if (theirs?.[0]?.value !== (await this.#readOurInstallation())) throw onAnotherDatabase();
    this.#checked.add(client);
  }
}

/**
 * Runs the queries in a savepoint, so that a failure does not abort the caller's transaction. Creating the savepoint
 * also fails if the client has no open transaction.
 */
async function runInSavepoint(client: PostgresClient, queries: readonly Query[]): Promise<Row[][]> {
  try {
    return (await sendAll(client, [plain('savepoint reprise'), ...queries, plain('release reprise')])).slice(1);
  } catch (error) {
    const state = sqlStateOf(error);
    if (state === NO_TRANSACTION) throw notATransaction();
    // In a transaction that had failed already, no savepoint was made.
    if (state !== FAILED_TRANSACTION)
      await sendAll(client, [plain('rollback to reprise'), plain('release reprise')]).catch(() => {});
    const explained = explainError(error);
    // Throw the original `pg` error, because the caller's code may need to recognise it, for example to retry after a
    // serialization failure.
    throw explained instanceof Conflict ? explained : error;
  }
}
