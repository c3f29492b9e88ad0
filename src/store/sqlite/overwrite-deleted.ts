import type { Database } from 'better-sqlite3';
import { faultOf, LOCK_WAIT_MS } from './connection.ts';

// Deleted rows stay in free pages and in the log. So do old copies of rows that SQLite once moved to another page, which
// `secure_delete` clears only if it was on all along, at a cost to every job. Rewriting the file clears them all.

/** How long the log waits for readers before it is emptied. Writers wait meanwhile. */
const READER_WAIT_MS = 5000;
const TRY_MS = 20;

const ADVICE = 'The jobs are deleted, but their bytes may still be in the SQLite file or its log';

/** Finds an application's table whose rows would get new rowids: one with no primary key and no index. */
const TABLE_WITHOUT_KEY = `
  select name from sqlite_master t
  where type = 'table' and rootpage > 0 and name not glob 'reprise_*' and name not glob 'sqlite_*'
    and not exists (select 1 from pragma_table_info(t.name) where pk > 0)
    and not exists (select 1 from pragma_index_list(t.name))`;

/** Rewrites the file and empties its log. Returns null, or a message that says why that was not possible. */
export function overwriteDeleted(database: Database): string | null {
  const usualWait = database.pragma('busy_timeout', { simple: true });
  try {
    database.pragma(`busy_timeout = ${LOCK_WAIT_MS}`);
    const table = database.prepare(TABLE_WITHOUT_KEY).pluck().get();
    if (table !== undefined)
      return `${ADVICE}: rewriting the file would renumber the rows of your table ${table}, which has no key. Run VACUUM yourself.`;
    // The new file is first built as a temporary one, which may be too large for memory.
    database.pragma('temp_store = file');
    database.exec('vacuum');
    return emptyLog(database)
      ? null
      : `${ADVICE}: another program is reading the database. Erase again when it has finished.`;
  } catch (error) {
    return `${ADVICE}: rewriting the file failed (${faultOf(error).message}). Erase again when that is fixed.`;
  } finally {
    database.pragma('temp_store = memory');
    database.pragma(`busy_timeout = ${usualWait}`);
  }
}

function emptyLog(database: Database): boolean {
  database.pragma(`busy_timeout = ${TRY_MS}`);
  const deadline = performance.now() + READER_WAIT_MS;
  do if (database.pragma('wal_checkpoint(truncate)', { simple: true }) === 0) return true;
  while (performance.now() < deadline);
  return false;
}
