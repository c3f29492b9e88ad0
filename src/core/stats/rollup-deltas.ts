import { countedStep } from '../dlq/cause.ts';
import type { Failure } from '../jobs/failure.ts';
import { type AttemptRecord, isReplay, type Move } from '../jobs/job-state.ts';
import { bump, type Figures, recordDuration } from './figures.ts';

export const MINUTE_MS = 60_000;

const STEP_FIGURES = { succeeded: 'succeeded', failed: 'failed', unfinished: 'aborted' } as const;

/** An edited payload is counted apart, as its outcome does not tell how the cause's other entries would do. */
const REMEDY_FIGURES = {
  retry: ['retries', 'curedByRetry'],
  replay: ['replays', 'curedByReplay'],
  edit: ['edits', 'curedByEdit'],
} as const;

/** What a series is about: a whole queue, one of its steps or causes, or its entries by their first failure. */
export type SeriesKind = 'queue' | 'step' | 'cause' | 'entries';

/** What happened to one series in one minute. */
export interface RollupDelta {
  readonly kind: SeriesKind;
  readonly queue: string;
  readonly name: string;
  readonly minute: number;
  readonly figures: Figures;
  /** For a cause: when it was first and last seen, and the failure that it was last seen in. */
  seen?: { first: number; last: number; jobId: number; errorId: number };
}

/** Looks up the ids under which a failure's cause and error are stored. */
export interface FailureIds {
  causeIdOf(failure: Failure): string;
  errorIdOf(failure: Failure): number;
}

/** Sums what a batch of moves adds to the charts. */
export class RollupDeltas {
  readonly #ids: FailureIds;
  readonly #lines = new Map<string, RollupDelta>();
  /**
   * The delta that was last used for each kind of series. Most moves in a batch use the same one, so this saves a
   * lookup.
   */
  readonly #latest: Partial<Record<SeriesKind, RollupDelta>> = {};

  constructor(ids: FailureIds) {
    this.#ids = ids;
  }

  get lines(): RollupDelta[] {
    return [...this.#lines.values()];
  }

  add({ from, to, attempt, lastFailure, earlier, edited }: Move): void {
    const { queue } = from;
    // A job that was discarded before it ever failed is an entry too, but has neither a cause nor a reason.
    const hadFailed = from.causeId !== null || from.reason !== null;
    const before = hadFailed ? from.firstFailedAt : null;
    const after = hadFailed || lastFailure ? (to?.firstFailedAt ?? null) : null;
    if (before === null && after !== null) bump(this.#line('entries', queue, '', after).figures, 'count');
    if (before !== null && after === null) bump(this.#line('entries', queue, '', before).figures, 'count', -1);
    for (const past of earlier ?? []) this.#addFailure(queue, from.id, past.attempt);
    const at = attempt ? endOf(attempt) : lastFailure?.at;
    // Imported attempts count towards their causes, but not towards this installation's charts.
    if (at === undefined || earlier) return;
    const { figures } = this.#line('queue', queue, '', at);
    if (lastFailure && !hadFailed) bump(figures, 'firstFailures');
    const deadLettered = lastFailure && to?.status === 'pending' && from.status !== 'pending';
    const recovered = hadFailed && to?.status === 'resolved';
    if (deadLettered) bump(figures, 'deadLetters');
    if (recovered) bump(figures, 'recovered');
    // The job's earlier dead letter no longer counts as unrecovered. That is recorded in the minute in which the dead
    // letter was counted.
    if ((deadLettered || recovered) && from.status !== 'resolved' && from.reason !== null && from.lastFailedAt !== null)
      bump(this.#line('queue', queue, '', from.lastFailedAt).figures, 'deadLettersSuperseded');
    if (!attempt) return;

    bump(figures, attempt.outcome);
    if (attempt.outcome !== 'lease_lost') recordDuration(figures, attempt.durationMs);
    this.#addSteps(queue, attempt, at);
    this.#addFailure(queue, from.id, attempt);
    if (from.causeId !== null && (attempt.outcome === 'succeeded' || attempt.outcome === 'failed')) {
      const cause = this.#line('cause', queue, from.causeId, at).figures;
      const [tried, cured] = REMEDY_FIGURES[edited ? 'edit' : isReplay(from) ? 'replay' : 'retry'];
      bump(cause, tried);
      if (attempt.outcome === 'succeeded') bump(cause, cured);
    }
  }

  #addFailure(queue: string, jobId: number, attempt: AttemptRecord): void {
    if (!attempt.failure) return;
    const at = endOf(attempt);
    const line = this.#line('cause', queue, this.#ids.causeIdOf(attempt.failure), at);
    bump(line.figures, 'failed');
    if (line.seen && at <= line.seen.last) line.seen.first = Math.min(line.seen.first, at);
    else line.seen = { first: line.seen?.first ?? at, last: at, jobId, errorId: this.#ids.errorIdOf(attempt.failure) };
  }

  #addSteps(queue: string, { steps, failure }: AttemptRecord, at: number): void {
    if (!steps?.length) {
      // A job that was added as failed names its step, but has no step timings.
      if (failure?.step) bump(this.#line('step', queue, countedStep(failure.step), at).figures, 'failed');
      return;
    }
    for (const { name, outcome, durationMs } of steps) {
      const { figures } = this.#line('step', queue, countedStep(name), at);
      bump(figures, STEP_FIGURES[outcome]);
      recordDuration(figures, durationMs);
    }
  }

  #line(kind: SeriesKind, queue: string, name: string, at: number): RollupDelta {
    const minute = at - (at % MINUTE_MS);
    const latest = this.#latest[kind];
    if (latest?.minute === minute && latest.queue === queue && latest.name === name) return latest;
    const key = `${kind}\n${queue}\n${name}\n${minute}`;
    const line = this.#lines.get(key) ?? { kind, queue, name, minute, figures: {} };
    this.#lines.set(key, line);
    this.#latest[kind] = line;
    return line;
  }
}

function endOf({ startedAt, durationMs }: AttemptRecord): number {
  return startedAt + durationMs;
}
