import { limitsRunning } from '../../core/flow/gate.ts';
import { decideOutcome, type Settlement } from '../../core/jobs/decide-outcome.ts';
import type { Move } from '../../core/jobs/job-state.ts';
import { applyMoves } from '../../store/queries/jobs/apply-moves.ts';
import { readJobStates } from '../../store/queries/jobs/job-states.ts';
import { retryOnConflict } from '../../store/retry-on-conflict.ts';
import { retryWhileUnavailable } from '../retry-while-unavailable.ts';
import type { Runtime } from '../runtime.ts';
import { GroupCommit } from './group-commit.ts';

const BATCH_SIZE = 2000;
const GATHER_MS = 20;

/** An attempt's notes may hold a large result. This many characters of them weigh as much as one more job. */
const NOTES_PER_JOB = 4096;

/** The result of a claimed job, waiting to be written to the database. */
export interface Recording extends Settlement {
  /**
   * Called when the result is committed, or cannot be written. In the second case the lease expires, as it would after
   * a crash.
   */
  done(recording: Recording): void;
  /** Called before `done` if the result was not written. A caller that gives it is waiting, so no more are gathered. */
  readonly onUnwritten?: (() => void) | undefined;
}

/**
 * Writes the results of jobs, many in one transaction. During a database outage it keeps trying, so that a finished job
 * does not have to run again.
 */
export class Recorder {
  readonly #runtime: Runtime;
  readonly #onMoved: (moves: readonly Move[]) => void;
  readonly #moreToCome: () => boolean;
  /** Whether another job may be waiting for one of the results to be committed, so that no more are gathered. */
  #isUrgent = false;
  readonly #commits = new GroupCommit<Recording>({
    commit: (batch) => {
      this.#isUrgent = false;
      return this.#commit(batch).then(() => finish(batch));
    },
    fail: (batch, error) => {
      this.#runtime.events.report(error);
      for (const { onUnwritten } of batch) onUnwritten?.();
      finish(batch);
    },
    weightOf: ({ result }) =>
      1 + ('timing' in result ? Math.floor((result.timing.notes?.length ?? 0) / NOTES_PER_JOB) : 0),
    maxWeight: BATCH_SIZE,
    gather: { ms: GATHER_MS, goesOn: (waiting) => !this.#isUrgent && waiting < BATCH_SIZE / 2 && this.#moreToCome() },
  });

  constructor(runtime: Runtime, onMoved: (moves: readonly Move[]) => void, moreToCome = (): boolean => false) {
    this.#moreToCome = moreToCome;
    this.#runtime = runtime;
    this.#onMoved = onMoved;
  }

  record(recording: Recording): void {
    this.#isUrgent ||= recording.onUnwritten !== undefined || limitsRunning(recording.definition);
    this.#commits.submit(recording);
  }

  async #commit(batch: readonly Recording[]): Promise<void> {
    // An earlier try may have committed although its reply was lost. The next try then finds that the jobs no longer
    // have these leases, and writes nothing.
    const write = (): Promise<Move[]> => retryOnConflict((isRepeat) => this.#apply(batch, isRepeat));
    this.#onMoved(await retryWhileUnavailable(write, this.#runtime.events.report));
  }

  /**
   * The first try assumes that no job has changed since it was claimed, which is nearly always true and saves a query.
   * After a conflict, `reread` is true and the current states are read.
   */
  async #apply(batch: readonly Recording[], reread: boolean): Promise<Move[]> {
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
      else settlement.onUnwritten?.();
    }
    await applyMoves(store, moves);
    return moves;
  }
}

function finish(batch: readonly Recording[]): void {
  for (const recording of batch) recording.done(recording);
}
