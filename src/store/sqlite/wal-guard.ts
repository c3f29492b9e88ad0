import { statSync } from 'node:fs';
import type { Database } from 'better-sqlite3';

/** The size that the WAL is cut back to, and beyond which it is made to start over. */
export const WAL_BYTES: number = 32 * 1024 * 1024;

const CHECK_MS = 20;

/** How long writers may be kept waiting while readers finish, and how long they are left alone if that was in vain. */
const PATIENCE_MS = 1000;
const PEACE_MS = 4000;

/** SQLite waits for a reader's slot, which that reader's next snapshot may take again. A new try looks afresh. */
const TRY_MS = 20;

interface Checkpoint {
  readonly busy: number;
  /** How far the oldest reader let it get, or -1 if another process was making one. */
  readonly checkpointed: number;
}

/**
 * Keeps the WAL bounded. SQLite's own checkpoints let it start over only at a moment when no process is using it,
 * which never comes while several are busy.
 */
export class WalGuard {
  readonly #database: Database;
  #nextCheckAt = 0;
  /** Where a reader that outlasted the latest wait holds the WAL. */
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
      // This kind keeps nobody waiting. A reader that is still there, such as a backup, is not waited for twice.
      if (this.#checkpoint('passive').checkpointed === this.#heldAt) return CHECK_MS;
      database.pragma(`busy_timeout = ${TRY_MS}`);
      const deadline = performance.now() + PATIENCE_MS;
      for (;;) {
        const { busy, checkpointed } = this.#checkpoint('restart');
        if (!busy) this.#heldAt = null;
        if (!busy || checkpointed < 0) return CHECK_MS;
        if (performance.now() < deadline) continue;
        this.#heldAt = checkpointed;
        return PEACE_MS;
      }
    } catch {
      // On a full disk, the next write will say so.
      return PEACE_MS;
    } finally {
      database.pragma(`busy_timeout = ${usual}`);
    }
  }

  #checkpoint(kind: 'passive' | 'restart'): Checkpoint {
    return (this.#database.pragma(`wal_checkpoint(${kind})`) as [Checkpoint])[0];
  }
}
