import { statSync } from 'node:fs';
import type { Database } from 'better-sqlite3';

/** A WAL that grows beyond this size is restarted from its beginning, and its file is truncated to this size. */
export const WAL_BYTES: number = 32 * 1024 * 1024;

const CHECK_MS = 20;

/**
 * How long writers may be blocked while a restart waits for readers, and how long to pause after a restart has failed.
 */
const READER_WAIT_MS = 1000;
const PAUSE_AFTER_FAILURE_MS = 4000;

/**
 * The length of one try. SQLite waits for a reader's lock slot, and that reader's next transaction may take the same
 * slot again. A new try checks again which readers are really in the way.
 */
const TRY_MS = 20;

interface Checkpoint {
  readonly busy: number;
  /**
   * The number of WAL frames that have been copied to the file, which the oldest reader limits. It is -1 if another
   * process was checkpointing.
   */
  readonly checkpointed: number;
}

/**
 * Keeps the WAL bounded. SQLite's own checkpoints let it start over only at a moment when no process is using it,
 * which never comes while several are busy.
 */
export class WalGuard {
  readonly #database: Database;
  #nextCheckAt = 0;
  /** The frame at which a long reader blocked the last restart, or null. */
  #heldAt: number | null = null;

  constructor(database: Database) {
    this.#database = database;
  }

  check(): void {
    if (performance.now() < this.#nextCheckAt) return;
    const size = statSync(`${this.#database.name}-wal`, { throwIfNoEntry: false })?.size ?? 0;
    const waitMs = size <= WAL_BYTES ? CHECK_MS : this.#restart();
    this.#nextCheckAt = performance.now() + waitMs;
  }

  /** Gives the wait before the next check. */
  #restart(): number {
    const database = this.#database;
    const usual = database.pragma('busy_timeout', { simple: true });
    try {
      // A passive checkpoint blocks nobody. If it stops at the same frame as before, the same long reader (such as a
      // backup) is still there, so do not wait for it again.
      if (this.#checkpoint('passive').checkpointed === this.#heldAt) return CHECK_MS;
      database.pragma(`busy_timeout = ${TRY_MS}`);
      const deadline = performance.now() + READER_WAIT_MS;
      for (;;) {
        const { busy, checkpointed } = this.#checkpoint('restart');
        if (!busy) this.#heldAt = null;
        if (!busy || checkpointed < 0) return CHECK_MS;
        if (performance.now() < deadline) continue;
        this.#heldAt = checkpointed;
        return PAUSE_AFTER_FAILURE_MS;
      }
    } catch {
      // On a full disk, the next write will say so.
      return PAUSE_AFTER_FAILURE_MS;
    } finally {
      database.pragma(`busy_timeout = ${usual}`);
    }
  }

  #checkpoint(kind: 'passive' | 'restart'): Checkpoint {
    return (this.#database.pragma(`wal_checkpoint(${kind})`) as [Checkpoint])[0];
  }
}
