import { rotate } from '../../core/rotate.ts';
import { pruneAudit } from '../../store/queries/access/prune-audit.ts';
import { pruneResolved, pruneSucceeded, readOldestSuccesses } from '../../store/queries/jobs/prune.ts';
import { readQueues, type StoredQueue } from '../../store/queries/queues/queues.ts';
import { removeEntries } from '../../store/queries/queues/remove-finished.ts';
import type { Store } from '../../store/store.ts';

/**
 * Checking all queues costs more when there are many, so the wait between two checks grows by this much for every
 * hundred queues.
 */
const WAIT_PER_HUNDRED_MS = 1000;

const LONGEST_WAIT_MS = 600_000;

/**
 * Deletes finished jobs whose retention has ended, in all queues, including those that this process does not run. It
 * reads each queue's retention from the database just before deleting. It deletes old audit records too, if this
 * process was given a retention for them.
 */
export class Pruner {
  readonly #store: Store;
  /** The queues that may have had more to delete than the last step took. */
  #behind: readonly string[] = [];
  #lookedAt = -Infinity;
  #waitMs = 0;
  readonly #auditRetentionMs: number | undefined;
  /** When each kind of record last had nothing more to delete. */
  readonly #prunedAt = new Map<string, number>();

  constructor(store: Store, auditRetentionMs?: number) {
    this.#store = store;
    this.#auditRetentionMs = auditRetentionMs;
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
    const [, withMoreEntries, hasMoreRecords] = await Promise.all([
      pruneSucceeded(this.#store, expired),
      this.#pruneEntries(rotated, now),
      this.#pruneIfDue('audit', this.#auditRetentionMs, now, (until) => pruneAudit(this.#store, until)),
    ]);
    this.#behind = [...new Set([...expired.map(({ queue }) => queue), ...withMoreEntries])];
    return this.#behind.length > 0 || hasMoreRecords;
  }

  /** Deletes old resolved and discarded entries, and returns the queues that have more to delete. */
  async #pruneEntries(queues: readonly StoredQueue[], now: number): Promise<string[]> {
    const withMore: string[] = [];
    for (const { name: queue, definition } of queues) {
      const hasMoreResolved = await this.#pruneIfDue(
        `resolved ${queue}`,
        definition.resolvedRetentionMs,
        now,
        (until) => pruneResolved(this.#store, { queue, until }),
      );
      const hasMoreDiscarded = await this.#pruneIfDue(
        `discarded ${queue}`,
        definition.discardedRetentionMs,
        now,
        (until) => removeEntries(this.#store, queue, 'discarded', until),
      );
      if (hasMoreResolved || hasMoreDiscarded) withMore.push(queue);
    }
    return withMore;
  }

  /** A query for entries also scans those of other queues, so it runs less often when the retention is long. */
  async #pruneIfDue(
    kind: string,
    keptMs: number | null | undefined,
    now: number,
    prune: (until: number) => Promise<boolean>,
  ): Promise<boolean> {
    if (keptMs === null || keptMs === undefined) return false;
    const sinceMs = Math.abs(now - (this.#prunedAt.get(kind) ?? -Infinity));
    if (sinceMs < Math.min(keptMs / 100, LONGEST_WAIT_MS)) return false;
    if (await prune(now - keptMs)) return true;
    this.#prunedAt.set(kind, now);
    return false;
  }
}
