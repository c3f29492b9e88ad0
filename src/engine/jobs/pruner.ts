import { rotate } from '../../core/rotate.ts';
import { pruneResolved, pruneSucceeded, readOldestSuccesses } from '../../store/queries/jobs/prune.ts';
import { readQueues, type StoredQueue } from '../../store/queries/queues/queues.ts';
import type { Store } from '../../store/store.ts';

/**
 * Checking all queues costs more when there are many, so the wait between two checks grows by this much for every
 * hundred queues.
 */
const WAIT_PER_HUNDRED_MS = 1000;

const LONGEST_RESOLVED_WAIT_MS = 600_000;

/**
 * Deletes finished jobs whose retention has ended, in all queues, including those that this process does not run. It
 * reads each queue's retention from the database just before deleting.
 */
export class Pruner {
  readonly #store: Store;
  /** The queues that may have had more to delete than the last step took. */
  #behind: readonly string[] = [];
  #lookedAt = -Infinity;
  #waitMs = 0;
  readonly #resolvedPrunedAt = new Map<string, number>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Deletes one small batch, shared among the queues. Gives whether more may be waiting. */
  async step(): Promise<boolean> {
    const now = this.#store.now();
    const looksAtAll = Math.abs(now - this.#lookedAt) >= this.#waitMs;
    const names = looksAtAll ? undefined : this.#behind;
    const [queues, oldest] = await Promise.all([
      readQueues(this.#store, names),
      readOldestSuccesses(this.#store, names),
    ]);
    if (looksAtAll) {
      this.#lookedAt = now;
      this.#waitMs = Math.floor(queues.length / 100) * WAIT_PER_HUNDRED_MS;
    }
    // Every queue has the same chance of being pruned first, without any state shared between processes or runs.
    const rotated = rotate(queues, Math.random());
    const expired = rotated
      .map(({ name, definition }) => ({ queue: name, until: now - definition.retentionMs }))
      .filter(({ queue, until }) => (oldest.get(queue) ?? Infinity) <= until);
    const [, withMoreResolved] = await Promise.all([
      pruneSucceeded(this.#store, expired),
      this.#pruneResolved(rotated, now),
    ]);
    this.#behind = [...new Set([...expired.map(({ queue }) => queue), ...withMoreResolved])];
    return this.#behind.length > 0;
  }

  /** Deletes old resolved entries, and returns the queues that have more to delete. */
  async #pruneResolved(queues: readonly StoredQueue[], now: number): Promise<string[]> {
    const withMore: string[] = [];
    for (const { name, definition } of queues) {
      const keptMs = definition.resolvedRetentionMs;
      if (keptMs === null) continue;
      // The query also scans the resolved entries of other queues, so it runs less often when the retention is long.
      const sinceMs = Math.abs(now - (this.#resolvedPrunedAt.get(name) ?? -Infinity));
      if (sinceMs < Math.min(keptMs / 100, LONGEST_RESOLVED_WAIT_MS)) continue;
      if (await pruneResolved(this.#store, { queue: name, until: now - keptMs })) withMore.push(name);
      else this.#resolvedPrunedAt.set(name, now);
    }
    return withMore;
  }
}
