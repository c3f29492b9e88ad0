import { hasCode } from '../core/reprise-error.ts';
import { forgetCauses, restoreCauses } from '../store/queries/dlq/cause-upkeep.ts';
import { sweepKeys } from '../store/queries/jobs/keys.ts';
import { pruneBulkActions } from '../store/queries/jobs/prune.ts';
import { foldCountDeltas } from '../store/queries/stats/count-deltas.ts';
import { foldActivity, pruneRollups } from '../store/queries/stats/rollups.ts';
import type { Store } from '../store/store.ts';
import { closeUnusedBreakers } from './flow/close-unused-breakers.ts';
import { watchOverdue } from './flow/watch-overdue.ts';
import { Pruner } from './jobs/pruner.ts';
import type { Runtime } from './runtime.ts';

const RARELY_MS = 600_000;
const QUEUE_CHECK_MS = 5000;

/** What needs doing only now and then. */
export const INFREQUENT_TASKS: readonly ((store: Store) => Promise<void>)[] = [
  pruneRollups,
  pruneBulkActions,
  restoreCauses,
  forgetCauses,
];

/** Folds what batches have appended, and deletes what has had its time. Any number of processes may do so. */
export class Housekeeper {
  readonly #runtime: Runtime;
  readonly #pruner: Pruner;
  #sweptAt = -Infinity;
  #checkedAt = -Infinity;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#pruner = new Pruner(runtime.store);
  }

  /** The small steps of one round, which do not depend on each other. Each gives whether more of its kind is waiting. */
  steps(): (() => Promise<boolean>)[] {
    const { store } = this.#runtime;
    return [
      () => foldCountDeltas(store),
      () => foldActivity(store),
      () => sweepKeys(store),
      () => this.#pruner.step(),
      () => store.reclaimSpace(),
    ];
  }

  /** Does one small round, and returns whether more is waiting. If a step fails, it throws once the others are done. */
  async runOnce(): Promise<boolean> {
    const errors: unknown[] = [];
    let more = false;
    for (const step of [...this.steps(), () => this.#checkQueues(), () => this.#sweep()]) {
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
    // The clock may have been set back.
    if (Math.abs(now - this.#checkedAt) < QUEUE_CHECK_MS) return;
    await closeUnusedBreakers(this.#runtime);
    await watchOverdue(this.#runtime.store);
    this.#checkedAt = now;
  }

  async #sweep(): Promise<void> {
    const { store } = this.#runtime;
    const now = store.now();
    if (Math.abs(now - this.#sweptAt) < RARELY_MS) return;
    for (const chore of INFREQUENT_TASKS) await chore(store);
    this.#sweptAt = now;
  }
}
