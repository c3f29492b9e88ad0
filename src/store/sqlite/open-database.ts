import { closeSync, openSync, statSync } from 'node:fs';
import Database from 'better-sqlite3';
import { askForIncremental, convertIfUnused, isConvertibleAtStartUp } from './auto-vacuum.ts';
import { LOCK_WAIT_MS } from './connection.ts';
import { WAL_BYTES } from './wal-guard.ts';

/** The name of a database that lives only in memory. */
export const IN_MEMORY = ':memory:';

/** What to open. A `shared` file is an application's own, so other tables are expected in it. */
export interface SqliteFile {
  readonly path: string;
  readonly shared: boolean;
}

/** Opens or creates a Reprise database, and leaves any other file untouched. */
export function openDatabase(file: SqliteFile): Database.Database {
  const database = connect(file);
  if (file.shared || database.memory || !isConvertibleAtStartUp(database)) return database;
  database.close();
  convertIfUnused(file.path);
  return connect(file);
}

function connect({ path, shared }: SqliteFile): Database.Database {
  if (path !== IN_MEMORY) prepareFile(path);
  const database = new Database(path, { timeout: LOCK_WAIT_MS });
  try {
    const tables = database.prepare<[], string>('select name from sqlite_master').pluck().all();
    if (!shared && tables.length > 0 && !tables.includes('reprise_migrations')) {
      throw notOurs("it holds another program's tables");
    }
    if (!shared && tables.length === 0) {
      // Twice the default. A batch of jobs then splits half as many pages, and takes half as many writes.
      database.pragma('page_size = 8192');
      askForIncremental(database);
    }
    useWriteAheadLog(database);
    database.pragma('synchronous = full');
    // On macOS, a plain fsync leaves the data in the drive's cache.
    database.pragma('fullfsync = on');
    database.pragma('cache_size = -65536');
    // Twice the default. The same pages change again and again, and a checkpoint copies each only once.
    database.pragma('wal_autocheckpoint = 2000');
    database.pragma('temp_store = memory');
    database.pragma(`journal_size_limit = ${WAL_BYTES}`);
    // Use a short timeout, and let `Connection` retry. SQLite's own retries are up to 100 ms apart, and a busy process
    // could take the lock again and again during such a pause.
    database.pragma('busy_timeout = 2');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function prepareFile(path: string): void {
  const file = statSync(path, { throwIfNoEntry: false });
  // It will hold payloads, so only its owner may read it. SQLite gives the WAL the same mode.
  if (!file) closeSync(openSync(path, 'a', 0o600));
  // SQLite takes a file of one byte for an empty one, and would overwrite it.
  else if (file.size === 1) throw notOurs('file is not a database');
}

function notOurs(reason: string): Error {
  return Object.assign(new Error(reason), { code: 'SQLITE_NOTADB' });
}

/** Changing the journal mode is the one step for which SQLite does not wait for a lock. */
function useWriteAheadLog(database: Database.Database): void {
  const deadline = performance.now() + LOCK_WAIT_MS;
  for (;;) {
    try {
      database.pragma('journal_mode = wal');
      return;
    } catch (error) {
      if ((error as { code?: string }).code !== 'SQLITE_BUSY' || performance.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10 * Math.random());
    }
  }
}
