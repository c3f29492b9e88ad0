import { decideOutcome, type Settlement } from '../core/decide-outcome.ts';
import type { Move } from '../core/job-state.ts';
import { hasCode } from '../core/reprise-error.ts';
import { applyMoves } from '../store/queries/apply-moves.ts';
import { readJobStates } from '../store/queries/job-states.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import { GroupCommit } from './group-commit.ts';
import type { Runtime } from './runtime.ts';

const BATCH_SIZE = 2000;
const LONGEST_PAUSE_MS = 1000;

/** Writes down how claims ended, many to a transaction. It outlasts an outage, so no handler is rerun for one. */
export class Recorder {
  readonly #runtime: Runtime;
  readonly #onMoved: (moves: readonly Move[]) => void;
  readonly #commits = new GroupCommit<Settlement, void>((batch) => this.#commit(batch), BATCH_SIZE);

  constructor(runtime: Runtime, onMoved: (moves: readonly Move[]) => void) {
    this.#runtime = runtime;
    this.#onMoved = onMoved;
  }

  /** Rejects only if the outcome cannot be written at all. The lease then runs out, as after a crash. */
  record(settlement: Settlement): Promise<void> {
    return this.#commits.submit(settlement, 1);
  }

  async #commit(batch: readonly Settlement[]): Promise<[]> {
    for (let tries = 0; ; tries++) {
      try {
        // If only the reply to an earlier try was lost, this one finds that the leases are gone and writes nothing.
        this.#onMoved(await retryOnConflict((isRepeat) => this.#apply(batch, isRepeat)));
        return [];
      } catch (error) {
        if (!hasCode(error, 'unavailable')) throw error;
        if (tries === 0) this.#runtime.events.report(error);
        await new Promise((resolve) => setTimeout(resolve, Math.min(50 * 2 ** tries, LONGEST_PAUSE_MS)));
      }
    }
  }

  /** At first it takes each job to be as it was claimed, which spares a read and is nearly always so. */
  async #apply(batch: readonly Settlement[], reread: boolean): Promise<Move[]> {
    const { store, random } = this.#runtime;
    const current = reread
      ? await readJobStates(
          store,
          batch.map(({ claimed }) => claimed.id),
        )
      : null;
    const moves: Move[] = [];
    for (const settlement of batch) {
      const job = current ? current.get(settlement.claimed.id) : settlement.claimed;
      if (job?.token === settlement.claimed.token) moves.push(decideOutcome(job, settlement, random));
    }
    await applyMoves(store, moves);
    return moves;
  }
}
