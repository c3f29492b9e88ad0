import { RepriseError } from '../../core/reprise-error.ts';

export function notATransaction(): RepriseError {
  return new RepriseError(
    'invalid_input',
    'transaction must be an open transaction, such as a pg client on which BEGIN has been run. ' +
      'A pool is not one, and nor is a transaction that ended before the add did.',
  );
}

export function needsAdapter(): RepriseError {
  return new RepriseError(
    'invalid_input',
    'transaction must be a pg client, or an object with query(sql, params). For a transaction of another library, pass ' +
      'fromPrisma(tx), fromDrizzle(tx), fromKysely(tx), fromKnex(tx) or fromPostgresJs(tx) from "reprise-queue/adapters".',
  );
}

export function onAnotherDatabase(): RepriseError {
  return new RepriseError('invalid_input', 'transaction is on another database than the one given to createReprise.');
}
