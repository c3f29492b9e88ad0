import { statSync } from 'node:fs';
import type { Database } from 'better-sqlite3';

/** The size that the WAL is cut back to, and beyond which it is made to start over. */
export const WAL_BYTES: number = 32 * 1024 * 1024;

const CHECK_MS = 100;
const AFTER_FAILURE_MS = 1000;

/** How long a restart may keep writers waiting while a reader finishes. */
const PATIENCE_MS = 50;

/**
 * Keeps the WAL bounded. SQLite's own checkpoints let it start over only at a moment when no process is using it,
 * which never comes while several are busy.
 */
export class WalGuard {
  readonly #database: Database;
  #nextCheckAt = 0;

  constructor(database: Database) {
    this.#database = database;
  }

  check(): void {
    if (performance.now() < this.#nextCheckAt) return;
    const size = statSync(`${this.#database.name}-wal`, { throwIfNoEntry: false })?.size ?? 0;
    const waitMs = size <= WAL_BYTES || this.#restart() ? CHECK_MS : AFTER_FAILURE_MS;
    this.#nextCheckAt = performance.now() + waitMs;
  }

  #restart(): boolean {
    const database = this.#database;
    const usual = database.pragma('busy_timeout', { simple: true });
    try {
      database.pragma(`busy_timeout = ${PATIENCE_MS}`);
      return database.pragma('wal_checkpoint(restart)', { simple: true }) === 0;
    } catch {
      // On a full disk, the next write will say so.
      return false;
    } finally {
      database.pragma(`busy_timeout = ${usual}`);
    }
  }
}
