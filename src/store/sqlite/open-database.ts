import { closeSync, existsSync, openSync } from 'node:fs';
import Database from 'better-sqlite3';

/** The name of a database that lives only in memory. */
export const IN_MEMORY = ':memory:';

/** How long a write waits for another process's lock. */
const BUSY_TIMEOUT_MS = 30_000;

/** Opens or creates a Reprise database, and leaves any other file untouched. */
export function openDatabase(path: string): Database.Database {
  // It will hold payloads, so only its owner may read it. SQLite gives the WAL the same mode.
  if (path !== IN_MEMORY && !existsSync(path)) closeSync(openSync(path, 'a', 0o600));
  const database = new Database(path, { timeout: BUSY_TIMEOUT_MS });
  try {
    const tables = database.prepare<[], string>('select name from sqlite_master').pluck().all();
    if (tables.length > 0 && !tables.includes('reprise_migrations')) {
      throw Object.assign(new Error("it holds another program's tables"), { code: 'SQLITE_NOTADB' });
    }
    useWriteAheadLog(database);
    database.pragma('synchronous = full');
    // On macOS, a plain fsync leaves the data in the drive's cache.
    database.pragma('fullfsync = on');
    database.pragma('cache_size = -65536');
    database.pragma('temp_store = memory');
    database.pragma('journal_size_limit = 67108864');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Changing the journal mode is the one step for which SQLite does not wait for a lock. */
function useWriteAheadLog(database: Database.Database): void {
  const deadline = performance.now() + BUSY_TIMEOUT_MS;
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
