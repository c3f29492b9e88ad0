import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { RepriseError } from '../../core/reprise-error.ts';
import { askForIncremental, isConvertible } from '../sqlite/auto-vacuum.ts';
import { isDiskFull } from '../sqlite/is-disk-full.ts';
import { openSource } from './open-source.ts';

/** Writes a consistent copy of a SQLite file that may be in use. The copy appears whole or not at all. */
export function backUp(from: string, to: string): void {
  // A leftover WAL file with that name would be applied to the copy when the copy is opened.
  const taken = [to, `${to}-wal`].find(existsSync);
  if (taken)
    throw new RepriseError('invalid_input', `${taken} exists already. Choose another name, or delete it first.`);
  const source = openSource(from, { alone: false });
  const partial = `${to}.${randomUUID().slice(0, 8)}.partial`;
  try {
    closeSync(openSync(partial, 'wx', 0o600));
    // This changes only the copy, which can then give space back however much it holds.
    if (isConvertible(source)) askForIncremental(source);
    // One read transaction, so writers carry on. The page-by-page backup API would start over at each of their commits.
    source.prepare('vacuum into ?').run(partial);
    sync(partial, 'r+');
    renameSync(partial, to);
    // Windows cannot sync a folder.
    if (process.platform !== 'win32') sync(dirname(to), 'r');
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    // Check for a full disk before deleting the partial copy, because deleting it frees space.
    const reason = isDiskFull(code, to) ? 'its disk is full' : message;
    rmSync(partial, { force: true });
    throw new RepriseError(
      'cannot_open',
      `Cannot write ${to}: ${code === 'ENOENT' ? 'its folder does not exist' : reason}.`,
    );
  } finally {
    source.close();
  }
}

function sync(path: string, flags: string): void {
  const descriptor = openSync(path, flags);
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
