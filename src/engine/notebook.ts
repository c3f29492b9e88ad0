import { LIMITS } from '../core/limits.ts';
import { causeChain, describeValue } from '../core/read-thrown.ts';
import type { Redactor } from '../core/redactor.ts';
import type { AttemptNotes } from '../core/views.ts';

interface Step {
  readonly name: string;
  readonly startedAt: number;
  endedAt: number | null;
  outcome: AttemptNotes['steps'][number]['outcome'];
}

/** Collects what a handler notes during one attempt, bounded and free of secrets. */
export class Notebook {
  readonly #redactor: Redactor;
  readonly #startedAt: number;
  readonly #steps: Step[] = [];
  readonly #logs: AttemptNotes['logs'] = [];
  /** The innermost step that each error came out of. */
  #stepByError: Map<unknown, string> | null = null;
  #response: AttemptNotes['response'] | undefined;
  #result: unknown;

  /** `startedAt` is a `performance.now()`. */
  constructor(redactor: Redactor, startedAt: number) {
    this.#redactor = redactor;
    this.#startedAt = startedAt;
  }

  async step<Result>(name: string, run: () => Result | PromiseLike<Result>): Promise<Result> {
    const step: Step = { name, startedAt: performance.now(), endedAt: null, outcome: 'unfinished' };
    keepLatest(this.#steps, step, LIMITS.steps);
    try {
      const result = await run();
      step.outcome = 'succeeded';
      return result;
    } catch (error) {
      step.outcome = 'failed';
      this.#stepByError ??= new Map();
      if (!this.#stepByError.has(error)) this.#stepByError.set(error, name);
      throw error;
    } finally {
      step.endedAt = performance.now();
    }
  }

  log(parts: readonly unknown[]): void {
    const message = this.#redactor.clean(parts.map(describeValue).join(' '), LIMITS.messageLength);
    keepLatest(this.#logs, { offsetMs: Math.round(performance.now() - this.#startedAt), message }, LIMITS.logLines);
  }

  recordResponse(status: number, body: string): void {
    this.#response = { status: Number(status), body: this.#redactor.clean(String(body), LIMITS.responseLength) };
  }

  /** Keeps a handler's return value: as it is when it is small JSON, else in words. */
  recordResult(value: unknown): void {
    try {
      const text = JSON.stringify(value, (_key, part: unknown) =>
        typeof part === 'string' ? this.#redactor.clean(part, LIMITS.resultBytes) : part,
      );
      this.#result =
        text.length <= LIMITS.resultBytes ? JSON.parse(text) : this.#redactor.clean(text, LIMITS.resultBytes);
    } catch {
      this.#result = this.#redactor.clean(describeValue(value), LIMITS.resultBytes);
    }
  }

  /** The step that an error, or one of its causes, came out of. */
  stepThatThrew(thrown: unknown): string | null {
    for (const link of causeChain(thrown)) {
      const name = this.#stepByError?.get(link);
      if (name !== undefined) return name;
    }
    return null;
  }

  currentStep(): string | null {
    return this.#steps.findLast(({ outcome }) => outcome === 'unfinished')?.name ?? null;
  }

  toText(): string {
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
    };
    return JSON.stringify(notes);
  }
}

/** The end of a long attempt says more about its failure than the start. */
function keepLatest<Item>(list: Item[], item: Item, most: number): void {
  if (list.push(item) > most) list.shift();
}
