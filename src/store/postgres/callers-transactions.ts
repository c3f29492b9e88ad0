import { RepriseError } from '../../core/reprise-error.ts';
import { Conflict } from '../driver.ts';
import type { Row } from '../statement.ts';
import { explainError, sqlStateOf } from './explain-error.ts';
import { type PostgresClient, sendAll } from './send-all.ts';
import { plain, type Query } from './translate.ts';

const NO_TRANSACTION = '25P01';
const FAILED_TRANSACTION = '25P02';
const NO_TABLE = '42P01';

/** Runs queries on callers' own clients, inside their transactions. */
export class CallersTransactions {
  readonly #installation: Query;
  readonly #readOurs: (query: Query) => Promise<Row[][]>;
  #ours: unknown;
  readonly #checked = new WeakSet<PostgresClient>();
  readonly #latest = new WeakMap<PostgresClient, Promise<unknown>>();

  /** `readOurs` runs a query on one of Reprise's own connections. */
  constructor(schema: string, readOurs: (query: Query) => Promise<Row[][]>) {
    this.#installation = plain(`select value from "${schema}".reprise_settings where name = 'installation'`);
    this.#readOurs = readOurs;
  }

  /**
   * Calls on one client run one at a time. A query sent between another call's failure and its rollback would fail too.
   */
  async run(transaction: unknown, queries: readonly Query[]): Promise<Row[][]> {
    if (!('connection' in Object(transaction))) throw notATransaction();
    const client = transaction as PostgresClient;
    const runNext = async (): Promise<Row[][]> => {
      if (!this.#checked.has(client)) await this.#check(client);
      return runInSavepoint(client, queries);
    };
    const results = (this.#latest.get(client) ?? Promise.resolve()).then(runNext, runNext);
    this.#latest.set(client, results);
    return results;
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
    this.#ours ??= (await this.#readOurs(this.#installation))[0]?.[0]?.value;
    if (theirs?.[0]?.value !== this.#ours)
      throw new RepriseError(
        'invalid_input',
        'transaction is on another database than the one given to createReprise.',
      );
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

function notATransaction(): RepriseError {
  return new RepriseError('invalid_input', 'transaction must be a pg client on which BEGIN has been run.');
}
