import type { BridgeConnection, KnownOutcomes, PresumedOutcomes, SentOutcome } from '../../core/bridges/bridge.ts';
import { decideSettled } from '../../core/bridges/decide-return.ts';
import { isSettling } from '../../core/bridges/settling.ts';
import type { Move } from '../../core/jobs/job-state.ts';
import { readThrown } from '../../core/jobs/read-thrown.ts';
import {
  observeTarget,
  readSends,
  readSentJobs,
  readTargets,
  type Send,
  type SentAttempt,
  type Target,
  updateSendsStatements,
} from '../../store/queries/bridges/sends.ts';
import { applyMoves } from '../../store/queries/jobs/apply-moves.ts';
import { retryOnConflict } from '../../store/retry-on-conflict.ts';
import type { Runtime } from '../runtime.ts';
import type { WaitGroup } from '../wait-group.ts';

const IDLE_MS = 1000;
const OUTCOME_POLL_MS = 250;
const SHORTEST_LOOK_MS = 25;
const LONGEST_LOOK_MS = 2000;

/** If a target was not looked at for longer than this, the time between the two looks does not count. */
const LONGEST_GAP_MS = 10_000;

const ATTEMPTS_AT_ONCE = 2000;

type ReadOutcomes = (attempts: readonly SentAttempt[]) => Promise<readonly SentOutcome[]>;

/** Ends the attempts that a bridge has sent and that have not come back. Any number of processes may run one. */
export class Settler {
  readonly #runtime: Runtime;
  readonly #queue: string;
  readonly #intakes: WaitGroup;
  readonly #onMoved: (moves: readonly Move[]) => void;

  /** `intakes` counts the batches of dead letters that this process has received and not yet stored. */
  constructor(runtime: Runtime, queue: string, intakes: WaitGroup, onMoved: (moves: readonly Move[]) => void) {
    this.#runtime = runtime;
    this.#queue = queue;
    this.#intakes = intakes;
    this.#onMoved = onMoved;
  }

  /** Looks at every target once, and returns the wait before the next look. A target that fails delays no other. */
  async step(connection: BridgeConnection, goOn: () => boolean): Promise<number> {
    let waitMs = IDLE_MS;
    const errors: unknown[] = [];
    for (const target of await readTargets(this.#runtime.store, this.#queue)) {
      try {
        const step =
          'outcomesOf' in connection ? this.#ask(connection, target, goOn) : this.#presume(connection, target, goOn);
        waitMs = Math.min(waitMs, await step);
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0 && goOn()) throw errors[0];
    return waitMs;
  }

  async #ask(connection: KnownOutcomes, target: Target, goOn: () => boolean): Promise<number> {
    await this.#settleAll(target, 0, goOn, (attempts) => connection.outcomesOf(attempts.map(([, , id]) => id ?? '')));
    return OUTCOME_POLL_MS;
  }

  async #presume(connection: PresumedOutcomes, target: Target, goOn: () => boolean): Promise<number> {
    const { store } = this.#runtime;
    const askedAt = store.now();
    const state = await connection.inspect(target.target);
    await observeTarget(store, target, state, askedAt, LONGEST_GAP_MS);
    const waitMs = Math.min(Math.max(state.settleMs / 10, SHORTEST_LOOK_MS), LONGEST_LOOK_MS);
    const mayPresume = state.consumed && (await connection.countWaiting()) === 0 && (await this.#intakes.idle(waitMs));
    if (mayPresume)
      await this.#settleAll(target, Math.max(1, state.settleMs), goOn, async (attempts) =>
        attempts.map(() => 'presumed'),
      );
    return waitMs;
  }

  async #settleAll(target: Target, waitedMs: number, goOn: () => boolean, readOutcomes: ReadOutcomes): Promise<void> {
    let sends = await readSends(this.#runtime.store, target, 0, waitedMs);
    while (sends.length > 0 && goOn()) {
      let count = 0;
      const some = sends.filter(({ attempts }) => {
        count += attempts.length;
        return count <= ATTEMPTS_AT_ONCE;
      });
      const outcomes = await readOutcomes(some.flatMap(({ attempts }) => attempts));
      this.#onMoved(await retryOnConflict(() => this.#settle(target, some, outcomes)));
      sends = sends.slice(some.length);
      if (sends.length === 0) sends = await readSends(this.#runtime.store, target, some.at(-1)?.id ?? 0, waitedMs);
    }
  }

  /** `outcomes` has an item for each attempt of the sends. */
  async #settle(target: Target, sends: readonly Send[], outcomes: readonly SentOutcome[]): Promise<Move[]> {
    const { store, queues, failures, random } = this.#runtime;
    const jobs = await readSentJobs(
      store,
      sends.flatMap(({ attempts }) => attempts.map(([jobId]) => jobId)),
    );
    const context = { definition: await queues.definitionOf(this.#queue), now: store.now(), random };
    const moves: Move[] = [];
    const changed: Send[] = [];
    let index = 0;
    for (const { id, attempts } of sends) {
      const waiting: SentAttempt[] = [];
      for (const attempt of attempts) {
        const outcome = outcomes[index++] ?? 'waiting';
        const job = jobs.get(attempt[0]);
        // The message has come back, or an operator has discarded or removed its entry.
        if (!job || !isSettling(job) || job.attempts !== attempt[1]) continue;
        jobs.delete(job.id);
        if (outcome === 'waiting') waiting.push(attempt);
        else if (typeof outcome === 'string') moves.push(decideSettled(job, outcome, context));
        else
          moves.push(
            decideSettled(job, failures.read(job.queue, 'delivery_failed', readThrown(outcome), null), context),
          );
      }
      if (waiting.length < attempts.length) changed.push({ id, attempts: waiting });
    }
    if (changed.length > 0) await applyMoves(store, moves, updateSendsStatements(target, changed));
    return moves;
  }
}
