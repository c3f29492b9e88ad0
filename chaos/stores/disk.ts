import { execFile } from 'node:child_process';
import { appendFileSync, mkdirSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Run } from '../run.ts';
import type { ServeProcess } from '../serve-process.ts';

const execute = promisify(execFile);
const MIB = 1024 * 1024;

/** The normal size of the tmpfs. It is only an upper limit: a tmpfs uses no more memory than its files need. */
const ROOMY = 'size=50%';

/** A folder in which writes can be made to fail. */
export interface Disk {
  readonly folder: string;
  /** How writes are made to fail, for the report. */
  readonly method: string;
  /** Makes writes fail as on a full disk, and returns a function that undoes this. */
  fill(processes: readonly ServeProcess[]): Promise<() => Promise<unknown>>;
}

/** Mounts a file system for the run where that is allowed, and otherwise falls back on a file-size limit. */
export async function openDisk(run: Run, mayMount: boolean): Promise<Disk> {
  const folder = join(run.folder, 'disk');
  mkdirSync(folder);
  const mount = (): Promise<unknown> => execute('mount', ['-t', 'tmpfs', '-o', ROOMY, 'reprise-chaos', folder]);
  const mounted = mayMount && (await mount().then(Boolean, () => false));
  if (!mounted) return { folder, method: 'a file-size limit (EFBIG)', fill: limitFileSize };
  run.defer(() => execute('umount', ['--lazy', folder]));
  return { folder, method: 'a tmpfs that is filled up (ENOSPC)', fill: () => fillUp(folder) };
}

async function fillUp(folder: string): ReturnType<Disk['fill']> {
  const resize = (size: string): Promise<unknown> => execute('mount', ['-o', `remount,${size}`, folder]);
  const { blocks, bfree, bsize } = statfsSync(folder);
  // The margin is for what is written meanwhile: a tmpfs cannot shrink below its contents.
  const size = (blocks - bfree) * bsize + 64 * MIB;
  await resize(`size=${size}`);
  const ballast = join(folder, 'ballast');
  try {
    for (let written = 0; written <= size; written += MIB) appendFileSync(ballast, Buffer.alloc(MIB));
    throw new Error(`${folder} did not fill up.`);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
  }
  return () => {
    rmSync(ballast);
    return resize(ROOMY);
  };
}

async function limitFileSize(processes: readonly ServeProcess[]): ReturnType<Disk['fill']> {
  const limit = (bytes: string): Promise<unknown> =>
    Promise.all(
      processes.map(({ pid }) =>
        execute('prlimit', [`--pid=${pid}`, `--fsize=${bytes}:`]).catch((error) => {
          // Another fault may just have killed the process.
          if (!/No such process/.test(error.stderr)) throw error;
        }),
      ),
    );
  await limit('4096');
  return () => limit('unlimited');
}
