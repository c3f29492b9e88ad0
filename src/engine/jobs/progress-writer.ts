import type { Redactor } from '../../core/access/redactor.ts';
import type { StoredNotes } from '../../core/jobs/job-view.ts';
import { keepValue } from '../../core/jobs/keep-value.ts';
import { LIMITS } from '../../core/limits.ts';
import { PeriodicTask } from '../../core/periodic-task.ts';
import { hasCode } from '../../core/reprise-error.ts';
import { Conflict } from '../../store/driver.ts';
import { type ProgressReport, writeProgress } from '../../store/queries/jobs/progress.ts';
import type { Store } from '../../store/store.ts';
import type { AttemptLog } from './attempt-log.ts';

/** An attempt that ends within this time of its first report writes nothing. */
const FIRST_WRITE_MS = 100;
const WRITE_INTERVAL_MS = 500;

/** The interval of an instance that may make only a limited number of queries. */
const BUDGETED_INTERVAL_MS = 5000;

/** An attempt that reports its progress. */
export interface ReportingAttempt {
  readonly job: { readonly id: number; readonly token: number };
  readonly finished: boolean;
  readonly attemptLog: AttemptLog;
}

interface Watched {
  readonly startedAt: number;
  value: unknown;
  /** The content of the last report that was written. */
  written: string;
}

/** Writes the progress, steps and logs of the attempts that have called `job.progress`, all in one write at a time. */
export class ProgressWriter {
  readonly #store: Store;
  readonly #redactor: Redactor;
  readonly #hasQueryBudget: boolean;
  readonly #watched = new Map<ReportingAttempt, Watched>();
  readonly #task: PeriodicTask;

  constructor(store: Store, redactor: Redactor, hasQueryBudget: boolean, report: (error: unknown) => void) {
    this.#store = store;
    this.#redactor = redactor;
    this.#hasQueryBudget = hasQueryBudget;
    this.#task = new PeriodicTask(() => this.#write(), report);
  }

  /** Only keeps the value, so that a handler may call it for every item of a loop. */
  set(attempt: ReportingAttempt, startedAt: number, value: unknown): void {
    const watched = this.#watched.get(attempt);
    if (watched) watched.value = value;
    else if (!attempt.finished) {
      this.#watched.set(attempt, { startedAt, value, written: '' });
      this.#task.start({ afterMs: this.#hasQueryBudget ? BUDGETED_INTERVAL_MS : FIRST_WRITE_MS });
    }
  }

  async #write(): Promise<number> {
    const changed: { report: ProgressReport; watched: Watched; content: string }[] = [];
    for (const [attempt, watched] of this.#watched) {
      if (attempt.finished) {
        this.#watched.delete(attempt);
        continue;
      }
      const { steps = [], logs = [] }: StoredNotes = JSON.parse(attempt.attemptLog.read().text);
      const { value } = keepValue(this.#redactor, watched.value ?? null, LIMITS.messageLength);
      // The duration of a running step always grows, and is no reason to write.
      const content = JSON.stringify([value, logs, steps.map(({ name, outcome }) => [name, outcome])]);
      if (content === watched.written) continue;
      const { id, token } = attempt.job;
      changed.push({ report: { id, token, startedAt: watched.startedAt, value, steps, logs }, watched, content });
    }
    if (this.#watched.size === 0) void this.#task.stop();
    try {
      await writeProgress(
        this.#store,
        changed.map(({ report }) => report),
      );
      for (const { watched, content } of changed) watched.written = content;
    } catch (error) {
      // The next write makes up for this one, and an outage is reported by the work that depends on the database.
      if (!(error instanceof Conflict || hasCode(error, 'unavailable') || hasCode(error, 'closed'))) throw error;
    }
    return this.#hasQueryBudget ? BUDGETED_INTERVAL_MS : WRITE_INTERVAL_MS;
  }
}
