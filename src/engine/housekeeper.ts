import { hasCode } from '../core/reprise-error.ts';
import { forgetCauses, restoreCauses } from '../store/queries/dlq/cause-upkeep.ts';
import { sweepGroups } from '../store/queries/groups/group-rows.ts';
import { sweepKeys } from '../store/queries/jobs/keys.ts';
import { pruneBulkActions } from '../store/queries/jobs/prune.ts';
import { foldCountDeltas } from '../store/queries/stats/count-deltas.ts';
import { foldActivity, pruneRollups } from '../store/queries/stats/rollups.ts';
import type { Store } from '../store/store.ts';
import { closeUnusedBreakers } from './flow/close-unused-breakers.ts';
import { watchOverdue } from './flow/watch-overdue.ts';
import { Pruner } from './jobs/pruner.ts';
import type { OrderAdmitter } from './order/order-admitter.ts';
import type { Runtime } from './runtime.ts';

const INFREQUENT_INTERVAL_MS = 600_000;
const QUEUE_CHECK_MS = 5000;

/** Maintenance that is needed only every few minutes. */
export const INFREQUENT_TASKS: readonly ((store: Store) => Promise<void>)[] = [
  pruneRollups,
  pruneBulkActions,
  restoreCauses,
  forgetCauses,
];

/**
 * Adds the pending count and statistics deltas to their totals, and deletes data whose retention has ended. Any number
 * of processes may do this at the same time.
 */
export class Housekeeper {
  readonly #runtime: Runtime;
  readonly #order: OrderAdmitter;
  readonly #pruner: Pruner;
  #infrequentTasksRanAt = -Infinity;
  #checkedAt = -Infinity;

  constructor(runtime: Runtime, order: OrderAdmitter) {
    this.#order = order;
    this.#runtime = runtime;
    this.#pruner = new Pruner(runtime.store, runtime.auditRetentionMs);
  }

  /** The short, independent steps of one maintenance run. Each returns true if it has more work to do. */
  steps(): (() => Promise<boolean>)[] {
    const { store } = this.#runtime;
    return [
      () => foldCountDeltas(store),
      () => foldActivity(store),
      () => sweepKeys(store),
      () => sweepGroups(store),
      () => this.#order.step(),
      () => this.#pruner.step(),
      () => store.reclaimSpace(),
    ];
  }

  /**
   * Runs each step once, and returns true if more work is waiting. If a step fails, the others still run before its
   * error is thrown, unless the database is unavailable.
   */
  async runOnce(): Promise<boolean> {
    const errors: unknown[] = [];
    let more = false;
    for (const step of [...this.steps(), () => this.#checkQueues(), () => this.#runInfrequentTasks()]) {
      try {
        if (await step()) more = true;
      } catch (error) {
        if (hasCode(error, 'unavailable')) throw error;
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
    return more;
  }

  async #checkQueues(): Promise<void> {
    const now = this.#runtime.store.now();
    // The absolute difference is used because the clock may have been set back.
    if (Math.abs(now - this.#checkedAt) < QUEUE_CHECK_MS) return;
    await closeUnusedBreakers(this.#runtime);
    await watchOverdue(this.#runtime.store);
    this.#checkedAt = now;
  }

  async #runInfrequentTasks(): Promise<void> {
    const { store } = this.#runtime;
    const now = store.now();
    if (Math.abs(now - this.#infrequentTasksRanAt) < INFREQUENT_INTERVAL_MS) return;
    for (const task of INFREQUENT_TASKS) await task(store);
    this.#infrequentTasksRanAt = now;
  }
}
