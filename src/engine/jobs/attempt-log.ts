import type { Redactor } from '../../core/access/redactor.ts';
import type { AttemptNotes } from '../../core/jobs/job-view.ts';
import { causeChain, describeValue } from '../../core/jobs/read-thrown.ts';
import { LIMITS } from '../../core/limits.ts';

interface Step {
  /** In the order of starting. */
  readonly number: number;
  readonly name: string;
  readonly startedAt: number;
  endedAt: number | null;
  outcome: AttemptNotes['steps'][number]['outcome'];
}

/** Collects what a handler notes during one attempt, bounded and free of secrets. */
export class AttemptLog {
  readonly #redactor: Redactor;
  readonly #startedAt: number;
  readonly #steps: Step[] = [];
  readonly #logs: AttemptNotes['logs'] = [];
  /** The step that each error last came out of, and of nested ones the innermost. */
  #stepByError: Map<unknown, Step> | null = null;
  #response: AttemptNotes['response'] | undefined;
  #result: unknown;
  #resultTruncated = false;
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

  recordResponse(status: number, body: string): void {
    this.#response = { status: Number(status), body: this.#redactor.clean(String(body), LIMITS.responseLength) };
  }

  /** Keeps a handler's return value: as it is when it is small JSON, else as text, which is marked if it is cut. */
  recordResult(value: unknown): void {
    try {
      const text = JSON.stringify(value, (_key, part: unknown) => this.#masked(part));
      if (text.length <= LIMITS.resultBytes) this.#result = JSON.parse(text);
      else this.#recordResultAsText(text);
    } catch {
      this.#recordResultAsText(describeValue(value));
    }
  }

  #recordResultAsText(text: string): void {
    this.#result = this.#redactor.clean(text, LIMITS.resultBytes);
    this.#resultTruncated = text.length > LIMITS.resultBytes;
  }

  /** The step that an error, or one of its causes, came out of. */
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
    const notes: Partial<AttemptNotes> = {
      steps: steps.length > 0 ? steps : undefined,
      logs: this.#logs.length > 0 ? this.#logs : undefined,
      response: this.#response,
      result: this.#result,
      resultTruncated: this.#resultTruncated || undefined,
    };
    return { text: JSON.stringify(notes), steps };
  }

  /** One level of a result with no secret in it, whether as text, as digits or as a key. */
  #masked(part: unknown): unknown {
    const redactor = this.#redactor;
    if (typeof part === 'string' || part instanceof String) return redactor.clean(String(part), LIMITS.resultBytes);
    if (typeof part === 'number' || part instanceof Number)
      return this.#holdsSecret(String(part)) ? redactor.redact(String(part)) : part;
    if (typeof part !== 'object' || part === null || Array.isArray(part)) return part;
    if (!Object.keys(part).some(this.#holdsSecret, this)) return part;
    return Object.fromEntries(Object.entries(part).map(([key, value]) => [redactor.redact(key), value]));
  }

  #holdsSecret(text: string): boolean {
    return this.#redactor.redact(text) !== text;
  }
}

/** The end of a long attempt says more about its failure than the start. */
function keepLatest<Item>(list: Item[], item: Item, most: number): void {
  if (list.push(item) > most) list.shift();
}
