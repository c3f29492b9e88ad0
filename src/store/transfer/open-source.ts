import { existsSync } from 'node:fs';
import Database from 'better-sqlite3';
import { RepriseError } from '../../core/reprise-error.ts';
import { isDiskFull } from '../sqlite/is-disk-full.ts';

/** Opens an existing Reprise file, directly and without creating or migrating anything. */
export function openSource(path: string, { alone }: { alone: boolean }): Database.Database {
  if (!existsSync(path)) throw new RepriseError('cannot_open', `There is no file ${path}.`);
  let database: Database.Database | undefined;
  try {
    database = new Database(path, { fileMustExist: true, timeout: alone ? 0 : 30_000 });
    if (alone) {
      // This lock is refused while any other process has the file open, and then keeps them all out.
      database.pragma('locking_mode = exclusive');
      database.exec('begin exclusive');
    }
    database.prepare('select version from reprise_migrations').get();
    return database;
  } catch (error) {
    const { code = '', message } = error as { code?: string; message: string };
    const reason = isDiskFull(code, path) ? 'its disk is full' : message;
    database?.close();
    if (code === 'SQLITE_BUSY')
      throw new RepriseError('cannot_open', `${path} is in use. Stop every process that has it open, and try again.`);
    if (code === 'SQLITE_NOTADB' || code === 'SQLITE_ERROR')
      throw new RepriseError('not_a_reprise_database', `${path} is not a Reprise database.`);
    throw new RepriseError('cannot_open', `Cannot open ${path}: ${reason}.`);
  }
}
