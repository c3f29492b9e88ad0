import { pruneResolved, pruneSucceeded, readOldestSuccesses } from '../../store/queries/jobs/prune.ts';
import { readQueues, type StoredQueue } from '../../store/queries/queues/queues.ts';
import type { Store } from '../../store/store.ts';

/** Looking at every queue costs more the more there are, so each hundred of them adds this to the wait between looks. */
const WAIT_PER_HUNDRED_MS = 1000;

const LONGEST_RESOLVED_WAIT_MS = 600_000;

/**
 * Deletes the finished jobs that have had their time, in every queue and whether or not this process runs it. A queue's
 * retention is the one that the database holds, read just before its jobs are deleted.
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
    const inTurn = fromRandomPlace(queues);
    const expired = inTurn
      .map(({ name, definition }) => ({ queue: name, until: now - definition.retentionMs }))
      .filter(({ queue, until }) => (oldest.get(queue) ?? Infinity) <= until);
    const [, withMoreResolved] = await Promise.all([
      pruneSucceeded(this.#store, expired),
      this.#pruneResolved(inTurn, now),
    ]);
    this.#behind = [...new Set([...expired.map(({ queue }) => queue), ...withMoreResolved])];
    return this.#behind.length > 0;
  }

  /** Gives the queues that have more. */
  async #pruneResolved(queues: readonly StoredQueue[], now: number): Promise<string[]> {
    const withMore: string[] = [];
    for (const { name, definition } of queues) {
      const keptMs = definition.resolvedRetentionMs;
      if (keptMs === null) continue;
      // It reads past the resolved entries of other queues, so it runs only as often as the retention calls for.
      const sinceMs = Math.abs(now - (this.#resolvedPrunedAt.get(name) ?? -Infinity));
      if (sinceMs < Math.min(keptMs / 100, LONGEST_RESOLVED_WAIT_MS)) continue;
      if (await pruneResolved(this.#store, { queue: name, until: now - keptMs })) withMore.push(name);
      else this.#resolvedPrunedAt.set(name, now);
    }
    return withMore;
  }
}

/** Chance is fair across processes, and across rounds of work that remember nothing of each other. */
function fromRandomPlace<Item>(items: readonly Item[]): Item[] {
  const first = Math.floor(Math.random() * items.length);
  return [...items.slice(first), ...items.slice(0, first)];
}
