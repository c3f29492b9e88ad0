import { forgetCauses, restoreCauses } from '../store/queries/cause-upkeep.ts';
import { sweepKeys } from '../store/queries/keys.ts';
import { pruneResolved, pruneSucceeded } from '../store/queries/prune.ts';
import { foldActivity, pruneRollups } from '../store/queries/rollups.ts';
import { foldTallies } from '../store/queries/tallies.ts';
import type { Store } from '../store/store.ts';
import type { QueueWorker } from './queue-worker.ts';
import { watchOverdue } from './watch-overdue.ts';

const RARELY_MS = 600_000;
const OVERDUE_CHECK_MS = 5000;

/** Folds what batches have appended, and deletes what has had its time. Any number of processes may do so. */
export class Housekeeper {
  readonly #store: Store;
  readonly #pruneResolvedAt = new Map<string, number>();
  #sweptAt = -Infinity;
  #checkedAt = -Infinity;

  constructor(store: Store) {
    this.#store = store;
  }

  /**
   * Does one small round, and returns whether more is waiting. A queue is pruned only by its own workers, as only
   * they are sure of its retention.
   */
  async tidy(workers: readonly QueueWorker[]): Promise<boolean> {
    const store = this.#store;
    const now = store.now();
    const cutoffs = workers.map(({ queue, definition }) => ({ queue, until: now - definition.retentionMs }));
    const more = [
      await foldTallies(store),
      await foldActivity(store),
      await sweepKeys(store),
      await pruneSucceeded(store, cutoffs),
    ];
    for (const { queue, definition } of workers) {
      const keptMs = definition.resolvedRetentionMs;
      if (keptMs === null || now < (this.#pruneResolvedAt.get(queue) ?? 0)) continue;
      // It reads past the resolved entries of other queues, so it runs only as often as the retention calls for.
      if (await pruneResolved(store, { queue, until: now - keptMs })) more.push(true);
      else this.#pruneResolvedAt.set(queue, now + Math.min(keptMs / 100, RARELY_MS));
    }
    if (now - this.#checkedAt >= OVERDUE_CHECK_MS) {
      await watchOverdue(store);
      this.#checkedAt = now;
    }
    if (now - this.#sweptAt >= RARELY_MS && !more.includes(true)) {
      await pruneRollups(store);
      await restoreCauses(store);
      await forgetCauses(store);
      this.#sweptAt = now;
    }
    return more.includes(true);
  }
}
