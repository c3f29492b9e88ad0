import { statfsSync } from 'node:fs';
import { dirname } from 'node:path';

/** SQLite needs more than this to open a file and make one small write. */
const NEARLY_NOTHING_BYTES = 128 * 1024;

/** Whether the error with this code came from a lack of space on the disk that holds `path`. */
export function isDiskFull(code: string, path: string): boolean {
  if (['SQLITE_FULL', 'ENOSPC', 'EDQUOT'].includes(code)) return true;
  // When SQLite cannot create or grow the files beside a database, it does not say why.
  if (!/^SQLITE_(IOERR|CANTOPEN)/.test(code)) return false;
  try {
    const { bavail, bsize, files, ffree } = statfsSync(dirname(path));
    return bavail * bsize < NEARLY_NOTHING_BYTES || (files > 0 && ffree === 0);
  } catch {
    return false;
  }
}
