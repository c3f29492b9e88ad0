import type { MessageHeaders } from '../messages/headers.ts';
import type { MessageOrigin } from '../messages/message.ts';
import type { JsonOf } from './json-of.ts';

/** What a step's function is given. */
export interface StepContext {
  /** An idempotency key for this step of this job. It changes only when an operator asks for the step to run again. */
  readonly key: string;
}

/** The options of `job.step`. */
export interface JobStepOptions {
  /** With false, the step runs on every attempt and its result is not stored, even if the queue has `resume`. */
  keep?: boolean | undefined;
}

/** What a handler is given. */
export interface Job<Payload = unknown> {
  readonly id: string;
  readonly queue: string;
  /** The tenant that the job belongs to, if any. */
  readonly group: string | null;
  /** Jobs of one group with the same order key run one at a time, in the order that they were added. */
  readonly orderKey: string | null;
  /** It is null if the body is not JSON. */
  readonly payload: Payload;
  /** The payload exactly as it was added, for the numbers and key order that parsing loses. */
  readonly payloadText: string;
  /** The exact bytes that were added, or those of the latest edit. */
  readonly body: Uint8Array;
  readonly headers: MessageHeaders;
  readonly contentType: string | null;
  /** The system that the message came from, if any. */
  readonly origin: MessageOrigin | null;
  /** From 1. A lost lease counts, so anything above 1 may have run before. */
  readonly attempt: number;
  /** The same on every attempt until the payload is edited, and unique beyond this database: an idempotency key for other services. */
  readonly deliveryId: string;
  readonly createdAt: Date;
  /** What the last `Snooze` passed on. It is kept through failed attempts and replays. */
  readonly state: unknown;
  /** Aborts on a timeout, a discard, a lost lease, or the end of a shutdown's grace. */
  readonly signal: AbortSignal;
  /**
   * Runs and times a named part of the work, so that a failure names it. A retry runs every step again, unless the queue
   * has `resume`. The step's result is then stored and passed through JSON, and later attempts get it without a call.
   */
  readonly step: <Result>(
    name: string,
    run: (step: StepContext) => Result | PromiseLike<Result>,
    options?: JobStepOptions,
  ) => Promise<Result>;
  /** Adds a line to this attempt's history. */
  readonly log: (...parts: unknown[]) => void;
  /** Shows a value, such as a percentage, in the panel while this attempt runs, with its steps and its log. */
  readonly progress: (value: unknown) => void;
  /** Keeps the status and the start of another service's reply in this attempt's history. */
  readonly recordResponse: (status: number, body: string) => void;
}

/** What a handler is given on a queue that was declared with `resume: true`. */
export interface ResumingJob<Payload = unknown> extends Job<Payload> {
  /** Runs a step unless it is done. Its result passes through JSON, so a `Date` comes back as a string. */
  readonly step: StoredStepCall & Job['step'];
}

type StoredStepCall = <Result, Keep extends boolean | undefined = true>(
  name: string,
  run: (step: StepContext) => Result | PromiseLike<Result>,
  options?: { keep?: Keep },
) => Promise<Keep extends false ? Result : JsonOf<Result>>;

/** Runs one attempt. What it returns is kept as the job's `result`; whatever it throws fails the attempt. */
export type Handler<Payload = unknown, Result = unknown, Given = Job<Payload>> = (
  job: Given,
) => Result | PromiseLike<Result>;

/**
 * Wraps an attempt. `next` runs the handler. What the middleware returns or throws is the attempt's outcome, and if it
 * returns nothing, the handler's outcome is used.
 */
export type Middleware = (job: Job, next: () => Promise<unknown>) => unknown;

/** What a batch's handler is given beside its jobs. */
export interface Batch {
  /** Aborts when every job of the batch that is still running has been aborted. */
  readonly signal: AbortSignal;
  /** The database's clock, in epoch milliseconds. */
  readonly now: () => number;
}

/**
 * Runs one attempt of several jobs. It may return a list with an item for each job, in their order: an `Error` or a
 * rejection fails that job, and anything else is its result. Throwing fails them all. An item that is a promise ends
 * its job as soon as it settles.
 */
export type BatchHandler<Payload = unknown, Result = unknown, Given = Job<Payload>> = (
  jobs: readonly Given[],
  batch: Batch,
) => undefined extends Result ? unknown : BatchOutcomes<Result> | PromiseLike<BatchOutcomes<Result>>;

type BatchOutcomes<Result> =
  Error | readonly (Result | Error | PromiseLike<Result | Error> | PromiseSettledResult<Result | Error>)[];
