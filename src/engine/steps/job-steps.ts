import { PermanentError } from '../../core/jobs/handler-signals.ts';
import type { JobState } from '../../core/jobs/job-state.ts';
import { LIMITS } from '../../core/limits.ts';
import { resetSteps } from '../../core/steps/rerun.ts';
import { isDone } from '../../core/steps/step-status.ts';
import { latestGeneration, type StoredStep } from '../../core/steps/stored-step.ts';
import { formatCount } from '../../core/text/counted.ts';
import { startOfRerun } from './step-id.ts';
import { bulkReplayOf, type StepStore } from './step-store.ts';

/** The steps of one job as its running attempt knows them, and the changes that are not stored yet. */
export class JobSteps {
  readonly #job: JobState;
  readonly #store: StepStore;
  readonly #replayId: number | null;
  readonly #steps = new Map<number, StoredStep>();
  readonly #unsaved = new Map<number, StoredStep>();
  #generation = 0;
  #lastPosition = 0;
  #resultBytes = 0;
  /** The write that is in progress. */
  #saving: Promise<boolean> | null = null;
  /** The write that follows it, with all that has changed meanwhile. */
  #nextSave: Promise<boolean> | null = null;

  constructor(job: JobState, store: StepStore) {
    this.#job = job;
    this.#store = store;
    this.#replayId = bulkReplayOf(job);
  }

  /**
   * Reads what earlier attempts have stored. A bulk replay's request to run steps again is applied only now, so that an
   * entry which the replay never sends keeps its steps. The caller must `save` that before it runs any step.
   */
  async load(): Promise<void> {
    const { steps, rerun } = await this.#store.read(this.#job);
    for (const step of steps) this.#steps.set(step.id, step);
    // After a snooze or a crash, the same replay resumes.
    const hasBegun = steps.some(({ replayId }) => replayId === this.#replayId);
    const from = rerun && !hasBegun && startOfRerun(steps, rerun);
    if (from) for (const step of resetSteps(steps, from, this.#replayId)) this.#change(step);
    const current = [...this.#steps.values()];
    this.#generation = latestGeneration(current);
    this.#lastPosition = steps.at(-1)?.position ?? 0;
    for (const { result } of current) this.#resultBytes += Buffer.byteLength(result ?? '');
  }

  get(id: number): StoredStep | undefined {
    return this.#steps.get(id);
  }

  /**
   * Notes that a step starts. This is stored with the next write, which is soon enough: its position matters only once
   * a later step is done.
   */
  start(id: number, name: string, keep: boolean, parent: StoredStep | undefined): StoredStep {
    const known = this.#steps.get(id);
    const status = keep ? 'not_done' : 'not_kept';
    if (known && (known.status === status || isDone(known))) return known;
    if (!known && this.#steps.size >= LIMITS.storedSteps)
      throw new PermanentError(
        `A job may have at most ${formatCount(LIMITS.storedSteps)} steps. Split it into several jobs`,
      );
    return this.#change({
      id,
      name,
      status,
      position: known?.position ?? ++this.#lastPosition,
      inside: insideOf(parent),
      generation: known?.generation ?? this.#generation,
      attempt: null,
      doneAt: null,
      result: null,
      replayId: this.#replayId,
    });
  }

  /** Counts a result towards the job's limit. Throws if it does not fit. */
  reserve(result: string): void {
    const total = this.#resultBytes + Buffer.byteLength(result);
    if (total > LIMITS.stepResultsBytes)
      throw new Error(`The results of one job's steps may take at most ${LIMITS.stepResultsBytes} bytes together.`);
    this.#resultBytes = total;
  }

  /** Notes that a step has succeeded. `result` is JSON, null for `undefined`, or undefined if it cannot be stored. */
  finish(step: StoredStep, parent: StoredStep | undefined, result: string | null | undefined, doneAt: number): void {
    // The result goes only to the write. This attempt cannot ask for it again.
    this.#unsaved.set(step.id, {
      id: step.id,
      name: step.name,
      status: result === undefined ? 'result_lost' : 'done',
      position: step.position,
      inside: insideOf(parent),
      generation: step.generation,
      attempt: this.#job.attempts + 1,
      doneAt,
      result: result ?? null,
      replayId: this.#replayId,
    });
  }

  /** Whether `save` has anything to write or to wait for. */
  get isSaved(): boolean {
    return this.#unsaved.size === 0 && this.#saving === null;
  }

  /** The latest write that has been asked for and has not ended. */
  get lastSave(): Promise<boolean> | null {
    return this.#nextSave ?? this.#saving;
  }

  /** Resolves when every change so far is synced, or with false if the lease is lost. */
  save(): Promise<boolean> {
    if (this.#nextSave) return this.#nextSave;
    if (this.#unsaved.size === 0) return this.#saving ?? Promise.resolve(true);
    this.#nextSave = (this.#saving ?? Promise.resolve(true)).then(this.#write, this.#write);
    return this.#nextSave;
  }

  readonly #write = async (): Promise<boolean> => {
    const steps = [...this.#unsaved.values()];
    this.#unsaved.clear();
    this.#nextSave = null;
    this.#saving = this.#store.write(this.#job, steps);
    try {
      return await this.#saving;
    } finally {
      this.#saving = null;
    }
  };

  #change(step: StoredStep): StoredStep {
    this.#steps.set(step.id, step);
    this.#unsaved.set(step.id, step);
    return step;
  }
}

const TOP_LEVEL: readonly number[] = [];

function insideOf(parent: StoredStep | undefined): readonly number[] {
  return parent ? [...parent.inside, parent.position] : TOP_LEVEL;
}
