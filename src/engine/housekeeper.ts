import { forgetCauses, restoreCauses } from '../store/queries/cause-upkeep.ts';
import { sweepKeys } from '../store/queries/keys.ts';
import { pruneBulkActions, pruneResolved, pruneSucceeded } from '../store/queries/prune.ts';
import { foldActivity, pruneRollups } from '../store/queries/rollups.ts';
import { foldTallies } from '../store/queries/tallies.ts';
import type { Store } from '../store/store.ts';
import type { QueueWorker } from './queue-worker.ts';
import { watchOverdue } from './watch-overdue.ts';

const RARELY_MS = 600_000;
const OVERDUE_CHECK_MS = 5000;

/** What needs doing only now and then. */
export const RARE_CHORES: readonly ((store: Store) => Promise<void>)[] = [
  pruneRollups,
  pruneBulkActions,
  restoreCauses,
  forgetCauses,
];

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
   * The small steps of one round, which do not depend on each other. Each gives whether more of its kind is waiting.
   * A queue is pruned only by its own workers, as only they are sure of its retention.
   */
  steps(workers: readonly QueueWorker[]): (() => Promise<boolean>)[] {
    const store = this.#store;
    const now = store.now();
    const cutoffs = workers.map(({ queue, definition }) => ({ queue, until: now - definition.retentionMs }));
    return [
      () => foldTallies(store),
      () => foldActivity(store),
      () => sweepKeys(store),
      () => pruneSucceeded(store, cutoffs),
      ...workers.map((worker) => () => this.#pruneResolved(worker, now)),
    ];
  }

  /** Does one small round, and returns whether more is waiting. */
  async tidy(workers: readonly QueueWorker[]): Promise<boolean> {
    const store = this.#store;
    const now = store.now();
    let more = false;
    for (const step of this.steps(workers)) if (await step()) more = true;
    if (now - this.#checkedAt >= OVERDUE_CHECK_MS) {
      await watchOverdue(store);
      this.#checkedAt = now;
    }
    if (now - this.#sweptAt >= RARELY_MS && !more) {
      for (const chore of RARE_CHORES) await chore(store);
      this.#sweptAt = now;
    }
    return more;
  }

  async #pruneResolved({ queue, definition }: QueueWorker, now: number): Promise<boolean> {
    const keptMs = definition.resolvedRetentionMs;
    if (keptMs === null || now < (this.#pruneResolvedAt.get(queue) ?? 0)) return false;
    if (await pruneResolved(this.#store, { queue, until: now - keptMs })) return true;
    // It reads past the resolved entries of other queues, so it runs only as often as the retention calls for.
    this.#pruneResolvedAt.set(queue, now + Math.min(keptMs / 100, RARELY_MS));
    return false;
  }
}
