import { AsyncLocalStorage } from 'node:async_hooks';
import { PermanentError } from '../../core/jobs/handler-signals.ts';
import type { StepContext } from '../../core/jobs/job.ts';
import { originOf } from '../../core/jobs/job-extras.ts';
import { isReplay } from '../../core/jobs/job-state.ts';
import { encodePayload } from '../../core/jobs/payload.ts';
import { readThrown } from '../../core/jobs/read-thrown.ts';
import { LIMITS } from '../../core/limits.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import { isDone } from '../../core/steps/step-status.ts';
import { type StoredStep, stepKeyOf } from '../../core/steps/stored-step.ts';
import type { ClaimedJob } from '../../store/queries/jobs/claimed-jobs.ts';
import type { AttemptLog } from '../jobs/attempt-log.ts';
import type { Runtime } from '../runtime.ts';
import { JobSteps } from './job-steps.ts';
import { stepIdOf } from './step-id.ts';
import type { StepStore } from './step-store.ts';

/** What running steps needs to know about the queue. */
export interface StepTask {
  readonly runtime: Runtime;
  readonly definition: QueueDefinition;
  /**
   * Set where queries are limited. It reserves a query for storing a step, and returns the function that frees it. It
   * throws a `Snooze` if none is left.
   */
  readonly reserveQuery?: () => () => void;
}

/** The attempt that the steps belong to. */
interface StepAttempt {
  readonly job: ClaimedJob;
  readonly attemptLog: AttemptLog;
  interrupt(why: 'lease_lost'): void;
}

type StepFunction = (context: StepContext) => unknown;

/** The step whose function is running. Timing alone could not tell a nested step from one that runs in parallel. */
const enclosing = new AsyncLocalStorage<{ readonly runner: StepRunner; readonly step: StoredStep }>();

/** Runs the steps of one attempt on a queue with `resume`. It skips those that are done, and stores the others. */
export class StepRunner {
  /**
   * Set when Reprise itself could not run or store a step. It decides the attempt even if the handler catches it.
   * Otherwise a job could succeed without a step that it never tried.
   */
  fault: { readonly error: unknown } | null = null;
  readonly #attempt: StepAttempt;
  readonly #task: StepTask;
  readonly #steps: JobSteps;
  readonly #used = new Set<number>();
  /**
   * The positions of the steps in which a nested step met the `fault`. Such a step is not done even if it returns,
   * because it has left out a part of its work.
   */
  readonly #cutShort = new Set<number>();
  #loading: Promise<void> | undefined;
  /** The reason why no step may start any more. */
  #stopped: { readonly reason: unknown } | null = null;
  /** Set once the handler has failed. It is called when no step is running. */
  #onIdle: (() => void) | null = null;
  #running = 0;
  #ended: 'succeeded' | 'unfinished' | null = null;

  constructor(attempt: StepAttempt, task: StepTask, store: StepStore) {
    this.#attempt = attempt;
    this.#task = task;
    this.#steps = new JobSteps(attempt.job, store);
  }

  async run<Result>(
    name: string,
    run: (step: StepContext) => Result | PromiseLike<Result>,
    keep: boolean,
  ): Promise<Result> {
    const context = enclosing.getStore();
    const parent = context?.runner === this ? context.step : undefined;
    try {
      return (await this.#skipOrRun(name, run, keep, parent)) as Result;
    } catch (error) {
      if (parent && this.fault)
        for (const position of [...parent.inside, parent.position]) this.#cutShort.add(position);
      throw error;
    }
  }

  /** Refuses every further step, because the attempt has been aborted. Running steps are still stored. */
  stop(reason: unknown): void {
    this.#stopped ??= { reason };
  }

  /** Calls `onIdle` when no step is running. Until then, only steps that are nested in a running one may start. */
  drain(onIdle: () => void): void {
    this.#onIdle = onIdle;
    if (this.#running === 0) onIdle();
  }

  /** Ends the attempt. Calls `onSaved` when nothing is left to write, after which the lease may be given up. */
  close(succeeded: boolean, onSaved: () => void): void {
    this.#ended = succeeded ? 'succeeded' : 'unfinished';
    // After a success, nobody needs to know which steps started without finishing.
    const saving = succeeded || this.#steps.isSaved ? this.#steps.lastSave : this.#steps.save();
    if (saving) saving.then(onSaved, onSaved);
    else onSaved();
  }

  async #skipOrRun(name: string, run: StepFunction, keep: boolean, parent: StoredStep | undefined): Promise<unknown> {
    const { job, attemptLog } = this.#attempt;
    // A job's version rises whenever a lease on it ends, so at version 0 it has no steps to read.
    if (job.version > 0) {
      this.#loading ??= this.#load();
      await this.#loading;
    }
    this.#requireOpen(parent);
    const id = stepIdOf(name);
    if (this.#used.has(id)) return this.#refuse(name, `The step "${name}" ran twice in one attempt. ${OWN_NAMES}`);
    this.#used.add(id);
    const known = this.#steps.get(id);
    if (keep && known && isDone(known)) {
      // The worker may have crashed before it recorded this failure. Only an operator may go on without the result.
      if (known.status === 'result_lost' && !isReplay(job)) return this.#refuse(name, lostResult(name));
      return known.result === null ? undefined : JSON.parse(known.result);
    }
    this.#running++;
    try {
      return await attemptLog.step(name, () => this.#execute(id, name, run, keep, parent));
    } finally {
      if (--this.#running === 0) this.#onIdle?.();
    }
  }

  async #load(): Promise<void> {
    try {
      this.#task.reserveQuery?.()();
      await this.#steps.load();
    } catch (error) {
      throw this.#fail(error);
    }
    if (!this.#steps.isSaved) await this.#save();
  }

  #requireOpen(parent: StoredStep | undefined): void {
    if (this.#stopped) throw this.#fail(this.#stopped.reason);
    if (this.#ended || (this.#onIdle && !parent)) throw new Error(ENDED);
    if (this.fault) throw this.fault.error;
  }

  async #execute(
    id: number,
    name: string,
    run: StepFunction,
    keep: boolean,
    parent: StoredStep | undefined,
  ): Promise<unknown> {
    const { runtime, definition, reserveQuery } = this.#task;
    let step: StoredStep;
    let freeQuery: (() => void) | undefined;
    try {
      step = this.#steps.start(id, runtime.redactor.clean(name, LIMITS.nameLength), keep, parent);
      freeQuery = keep ? reserveQuery?.() : undefined;
    } catch (error) {
      throw this.#fail(error);
    }
    const key = stepKeyOf(originOf(runtime.installationId, this.#attempt.job), id, step.generation);
    let value: unknown;
    try {
      value = await enclosing.run({ runner: this, step }, run, { key });
    } finally {
      freeQuery?.();
    }
    if (!keep || this.#ended === 'succeeded') return value;
    if (this.#ended) throw new Error(ENDED);
    if (this.#cutShort.has(step.position)) throw this.fault?.error;

    let text: string | null | undefined;
    let problem = '';
    try {
      const encoded = value === undefined ? null : encodePayload(value, definition.maxPayloadBytes, 'result');
      if (encoded !== null) this.#steps.reserve(encoded);
      text = encoded;
    } catch (error) {
      problem = `: ${readThrown(error).message}`;
    }
    this.#steps.finish(step, parent, text, runtime.store.now());
    await this.#save();
    if (text === undefined) throw this.#fail(new PermanentError(lostResult(name) + problem));
    return text === null ? undefined : JSON.parse(text);
  }

  async #save(): Promise<void> {
    try {
      if (await this.#steps.save()) return;
    } catch (error) {
      throw this.#fail(error);
    }
    this.#attempt.interrupt('lease_lost');
    throw this.#fail(this.#stopped?.reason ?? new Error(ENDED));
  }

  /** Fails the attempt for good, in the named step. */
  #refuse(name: string, message: string): Promise<never> {
    const error = this.#fail(new PermanentError(message));
    return this.#attempt.attemptLog.step(name, () => Promise.reject(error));
  }

  #fail(error: unknown): unknown {
    this.fault ??= { error };
    return error;
  }
}

const ENDED = 'The attempt has ended, so this step cannot be run and stored';
const OWN_NAMES = 'On a queue that resumes, each step needs a name of its own';

function lostResult(name: string): string {
  return `The step "${name}" is done, but its result could not be stored`;
}
