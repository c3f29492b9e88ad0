import Database from 'better-sqlite3';

// SQLite can give free pages back only from a file whose `auto_vacuum` mode is on. A new file gets that mode before
// its first table. An older one has to be rewritten by VACUUM, which takes time in proportion to the data that it holds.

const NONE = 0;
const INCREMENTAL = 2;

/** A file is rewritten at start-up only if it holds at most this much data, which takes a few seconds. */
const START_UP_BYTES = 256 * 1024 * 1024;

/** The bytes of a file's pages that hold data, and of those that are free. */
export function measureSpace(database: Database.Database): { used: number; free: number } {
  const read = (name: string): number => database.pragma(name, { simple: true }) as number;
  const [pageSize, pages, freePages] = [read('page_size'), read('page_count'), read('freelist_count')];
  return { used: (pages - freePages) * pageSize, free: freePages * pageSize };
}

export function isIncremental(database: Database.Database): boolean {
  return database.pragma('auto_vacuum', { simple: true }) === INCREMENTAL;
}

/** Takes effect on a file with no pages yet, and otherwise on what the next VACUUM writes. */
export function askForIncremental(database: Database.Database): void {
  database.pragma(`auto_vacuum = ${INCREMENTAL}`);
}

/**
 * Whether `auto_vacuum` is off and Reprise may turn it on. A file with other tables belongs to an application, and is
 * never changed.
 */
export function isConvertible(database: Database.Database): boolean {
  if (database.pragma('auto_vacuum', { simple: true }) !== NONE) return false;
  const others = `select 1 from sqlite_master where tbl_name not glob 'reprise_*' and tbl_name not glob 'sqlite_*'`;
  return database.prepare(others).get() === undefined;
}

/** Rewrites the file in one transaction, which keeps every other writer waiting. */
export function convert(database: Database.Database): void {
  askForIncremental(database);
  database.exec('vacuum');
}

export function isConvertibleAtStartUp(database: Database.Database): boolean {
  return isConvertible(database) && measureSpace(database).used <= START_UP_BYTES;
}

/** Converts the file unless any other connection has it open, so that no running process has to wait. */
export function convertIfUnused(path: string): void {
  const database = new Database(path, { fileMustExist: true, timeout: 0 });
  try {
    // The lock that this mode takes is refused while the file is open elsewhere.
    database.pragma('locking_mode = exclusive');
    database.pragma('synchronous = full');
    database.pragma('fullfsync = on');
    convert(database);
  } catch (error) {
    // The file is in use, or the disk has no room for the rewrite. It is unchanged, and works as it is.
    if (!(error instanceof Database.SqliteError)) throw error;
  } finally {
    database.close();
  }
}
