import { readThrown } from '../core/jobs/read-thrown.ts';
import { RepriseError } from '../core/reprise-error.ts';

/** A PostgreSQL transaction in the form that `add` takes from any library. */
export interface SqlTransaction {
  /** Runs one statement, whose parameters are `$1`, `$2` and so on. It gives the rows, as a list or as `{ rows }`. */
  query(sql: string, params: string[]): PromiseLike<unknown>;
}

/** How one library's transactions are recognised and used. */
interface Library<Transaction> {
  /** The error's message when the adapter is given anything else. */
  readonly usage: string;
  /** It may be given any object. It must refuse the root client, whose pool may have no free connection to wait for. */
  isTransaction(given: Partial<Transaction>): boolean;
  /** Matches the library's error for a query in a transaction that has ended, if it has one. */
  readonly ended?: RegExp;
  query(transaction: Transaction, sql: string, params: string[]): PromiseLike<unknown>;
}

/** Makes the adapter for one library. A wrong argument is refused by the add, like its other options. */
export function transactionAdapter<Transaction>(
  library: Library<Transaction>,
): (transaction: Transaction) => SqlTransaction {
  const adapt = (transaction: Transaction): SqlTransaction => ({
    async query(sql, params) {
      if (!library.isTransaction(Object(transaction))) throw new RepriseError('invalid_input', library.usage);
      try {
        return await library.query(transaction, sql, params);
      } catch (cause) {
        if (!library.ended?.test(readThrown(cause).message)) throw cause;
        throw new RepriseError('invalid_input', 'transaction has already ended. Await the add inside it.', { cause });
      }
    },
  });
  // A transaction always gets the same object, because the adds that share an object are sent one at a time.
  const adapted = new WeakMap<object, SqlTransaction>();
  return (transaction) => {
    const key = Object(transaction);
    if (!adapted.has(key)) adapted.set(key, adapt(transaction));
    return adapted.get(key) as SqlTransaction;
  };
}
