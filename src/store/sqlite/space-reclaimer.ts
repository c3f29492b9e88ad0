import type { Database } from 'better-sqlite3';
import { convert, isConvertible, isIncremental, measureSpace } from './auto-vacuum.ts';
import { faultOf } from './connection.ts';

/** Free space below these limits is kept, because new jobs can reuse free pages faster than they can grow the file. */
const LEAST_FREE_BYTES = 4 * 1024 * 1024;
const LEAST_FREE_SHARE = 0.25;

/** How long one step moves pages, and how many it moves between two looks at the clock. */
const STEP_MS = 4;
const PAGES_AT_ONCE = 32;

/** The most data for which a file is rewritten while it is in use, which delays writes by a fraction of a second. */
const LIVE_CONVERSION_BYTES = 16 * 1024 * 1024;

const AFTER_DISK_ERROR_MS = 60_000;

/** Gives a file's free pages back to the file system, in steps so short that other writes hardly wait. */
export class SpaceReclaimer {
  readonly #database: Database;
  readonly #shared: boolean;
  #stage: 'idle' | 'moving pages' | 'truncating' = 'idle';
  #pausedUntil = 0;

  /** A `shared` file is an application's. It shrinks only if the application has chosen incremental vacuum itself. */
  constructor(database: Database, shared: boolean) {
    this.#database = database;
    this.#shared = shared;
  }

  /** Says whether another step could follow at once. */
  step(): boolean {
    if (performance.now() < this.#pausedUntil) return false;
    try {
      if (this.#stage === 'truncating') this.#truncate();
      if (this.#stage !== 'moving pages' && !this.#begin()) return false;
      this.#movePages();
      return true;
    } catch (error) {
      // Skip this step if another process holds the lock, and pause after a disk error. Neither is reported here,
      // because the next ordinary write reports a full disk.
      const { code } = faultOf(error);
      if (/^SQLITE_(FULL|IOERR)/.test(code)) this.#pausedUntil = performance.now() + AFTER_DISK_ERROR_MS;
      else if (!code.startsWith('SQLITE_BUSY')) throw error;
      return false;
    }
  }

  /** Starts reclaiming, and returns true, if there is enough free space and the file supports incremental vacuum. */
  #begin(): boolean {
    const database = this.#database;
    const { used, free } = measureSpace(database);
    if (free < Math.max(LEAST_FREE_BYTES, (used + free) * LEAST_FREE_SHARE)) return false;
    if (!this.#shared && used <= LIVE_CONVERSION_BYTES && isConvertible(database)) convert(database);
    if (!isIncremental(database)) return false;
    this.#stage = 'moving pages';
    return true;
  }

  #movePages(): void {
    const database = this.#database;
    const hasFreePages = (): boolean => database.pragma('freelist_count', { simple: true }) !== 0;
    const deadline = performance.now() + STEP_MS;
    database
      .transaction(() => {
        do database.exec(`pragma incremental_vacuum(${PAGES_AT_ONCE})`);
        while (hasFreePages() && performance.now() < deadline);
      })
      .immediate();
    // An application may have changed the mode of its file since the last step.
    if (!hasFreePages() || !isIncremental(database)) this.#stage = 'truncating';
  }

  /** The file gets shorter only at a complete checkpoint. If a reader is in the way, a later step tries again. */
  #truncate(): void {
    // A passive checkpoint blocks no writer and does most of the work. The truncating checkpoint then finishes quickly,
    // and empties the WAL.
    this.#database.pragma('wal_checkpoint(passive)');
    if (this.#database.pragma('wal_checkpoint(truncate)', { simple: true }) === 0) this.#stage = 'idle';
  }
}
