import { RepriseError } from '../core/reprise-error.ts';
import type { Driver } from '../store/driver.ts';
import { sqliteDriver } from '../store/sqlite/sqlite-driver.ts';

/** The driver for a `database` option. `now` replaces the database's clock. */
export function openDriver(database: string, now?: () => number): Driver {
  const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(database)?.[1];
  if (scheme)
    throw new RepriseError('cannot_open', `Reprise cannot open a ${scheme}:// URL. Give the path of a SQLite file.`);
  return sqliteDriver(database, now);
}
