import { realpathSync } from 'node:fs';
import Database from 'better-sqlite3';
import { RepriseError } from '../../core/reprise-error.ts';
import type { RunNow } from '../driver.ts';
import type { SqliteHandle } from '../handles.ts';
import { Connection } from './connection.ts';
import { packStatement, unpackRows } from './protocol.ts';

const connections = new WeakMap<object, { path: string; connection: Connection }>();

/** Two copies of SQLite in one process do not see each other's locks, and would corrupt a file that both have open. */
export function requireSameLibrary(handle: SqliteHandle): void {
  if (handle instanceof Database) return;
  throw new RepriseError(
    'invalid_input',
    'Your database comes from another copy of better-sqlite3 than Reprise uses, and two copies can corrupt a file. ' +
      'Install one version for both: "npm ls better-sqlite3" shows them.',
  );
}

/** Runs `work` on the caller's own connection to the file at `path`: in their transaction, all or nothing. */
export function inCallersTransaction<Result>(handle: unknown, path: string, work: (run: RunNow) => Result): Result {
  if (!('pragma' in Object(handle)) || !(handle as SqliteHandle).inTransaction) {
    throw new RepriseError(
      'invalid_input',
      'transaction must be a better-sqlite3 database that is inside a transaction.',
    );
  }
  const database = handle as Database.Database;
  let known = connections.get(database);
  if (known?.path !== path) {
    if (database.memory || realpathSync(database.name) !== realpathSync(path)) {
      throw new RepriseError(
        'invalid_input',
        'transaction is on another file. Pass the same database to createReprise.',
      );
    }
    requireSameLibrary(database);
    known = { path, connection: new Connection(database) };
    connections.set(database, known);
  }
  const { connection } = known;
  // Inside a transaction, this makes a savepoint.
  return database.transaction(work)((statement) => unpackRows(connection.execute(packStatement(statement))) as never);
}
