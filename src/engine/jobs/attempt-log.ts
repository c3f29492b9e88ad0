import type { Redactor } from '../../core/access/redactor.ts';
import type { AttemptNotes, StoredNotes } from '../../core/jobs/job-view.ts';
import { type KeptValue, keepValue } from '../../core/jobs/keep-value.ts';
import { causeChain, describeValue } from '../../core/jobs/read-thrown.ts';
import { LIMITS } from '../../core/limits.ts';

interface Step {
  /** Steps are numbered in the order in which they start. */
  readonly number: number;
  readonly name: string;
  readonly startedAt: number;
  endedAt: number | null;
  outcome: AttemptNotes['steps'][number]['outcome'];
}

/** Collects the steps, log lines, response and result of one attempt. It limits their size and masks secrets. */
export class AttemptLog {
  readonly #redactor: Redactor;
  readonly #startedAt: number;
  readonly #steps: Step[] = [];
  readonly #logs: AttemptNotes['logs'] = [];
  /** For each error, the latest step that threw it. If nested steps threw the same error, it is the innermost step. */
  #stepByError: Map<unknown, Step> | null = null;
  #response: AttemptNotes['response'] | undefined;
  #lastStepAtResponse: Step | undefined;
  #result: KeptValue | undefined;
  #exactResult: unknown;
  #interrupted = false;

  /** `startedAt` is a `performance.now()`. */
  constructor(redactor: Redactor, startedAt: number) {
    this.#redactor = redactor;
    this.#startedAt = startedAt;
  }

  async step<Result>(name: string, run: () => Result | PromiseLike<Result>): Promise<Result> {
    const number = (this.#steps.at(-1)?.number ?? 0) + 1;
    const step: Step = { number, name, startedAt: performance.now(), endedAt: null, outcome: 'unfinished' };
    keepLatest(this.#steps, step, LIMITS.steps);
    try {
      const result = await run();
      if (step.outcome === 'unfinished') step.outcome = 'succeeded';
      return result;
    } catch (error) {
      // A step that throws after the attempt was aborted is not the reason for it.
      if (!this.#interrupted) step.outcome = 'failed';
      this.#stepByError ??= new Map();
      const earlier = this.#stepByError.get(error);
      if (!earlier || earlier.number < step.number) this.#stepByError.set(error, step);
      throw error;
    } finally {
      step.endedAt = performance.now();
    }
  }

  log(parts: readonly unknown[]): void {
    const message = this.#redactor.clean(parts.map(describeValue).join(' '), LIMITS.messageLength);
    keepLatest(this.#logs, { offsetMs: Math.round(performance.now() - this.#startedAt), message }, LIMITS.logLines);
  }

  /** Whether the latest reply that was recorded is a 2xx. */
  get answered(): boolean {
    return Math.floor((this.#response?.status ?? 0) / 100) === 2;
  }

  /** The latest reply, unless a step has started since. The handler went on, so that reply does not explain a failure. */
  get finalResponse(): AttemptNotes['response'] | undefined {
    return this.#steps.at(-1) === this.#lastStepAtResponse ? this.#response : undefined;
  }

  recordResponse(status: number, body: string): void {
    this.#lastStepAtResponse = this.#steps.at(-1);
    this.#response = { status: Number(status), body: this.#redactor.clean(String(body), LIMITS.responseLength) };
  }

  /**
   * Records a handler's return value. A value that is too large, or is not JSON, is recorded as text and may be
   * truncated. If what is shown differs from the value, the value is kept as well, for the callers that wait for it.
   */
  recordResult(value: unknown): void {
    this.#result = keepValue(this.#redactor, value, LIMITS.resultBytes);
    if (this.#result.isExact || this.#result.change) return;
    const text = JSON.stringify(value);
    if (Buffer.byteLength(text) <= LIMITS.exactResultBytes) this.#exactResult = JSON.parse(text);
    else this.#result = { ...this.#result, change: 'too_large' };
  }

  /** The name of the step that threw this error or one of its causes. */
  stepThatThrew(thrown: unknown): string | null {
    for (const link of causeChain(thrown)) {
      const step = this.#stepByError?.get(link);
      if (step) return step.name;
    }
    return null;
  }

  /**
   * Notes that the attempt is aborted, and gives the innermost step that is running. On a timeout the running steps
   * have failed, even if they ignore the signal and return later.
   */
  interrupt(timedOut: boolean): string | null {
    this.#interrupted = true;
    const running = this.#steps.filter(({ outcome }) => outcome === 'unfinished');
    if (timedOut) for (const step of running) step.outcome = 'failed';
    return running.at(-1)?.name ?? null;
  }

  /** The notes as they are stored, and the steps among them. */
  read(): { text: string; steps: AttemptNotes['steps'] } {
    const steps = this.#steps.map(({ name, startedAt, endedAt, outcome }) => ({
      name: this.#redactor.clean(name, LIMITS.nameLength),
      durationMs: Math.round((endedAt ?? performance.now()) - startedAt),
      outcome,
    }));
    const notes: StoredNotes = {
      steps: steps.length > 0 ? steps : undefined,
      logs: this.#logs.length > 0 ? this.#logs : undefined,
      response: this.#response,
      result: this.#result?.value,
      resultTruncated: this.#result?.truncated || undefined,
      resultChange: this.#result?.change,
      exactResult: this.#exactResult,
    };
    return { text: JSON.stringify(notes), steps };
  }
}

/**
 * Adds an item, and drops the oldest if the list is full. The last items of an attempt say the most about its failure.
 */
function keepLatest<Item>(list: Item[], item: Item, most: number): void {
  if (list.push(item) > most) list.shift();
}
