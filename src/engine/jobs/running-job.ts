import { formatId } from '../../core/id.ts';
import { type Abortable, abortableBy } from '../../core/jobs/abortable.ts';
import type { Job } from '../../core/jobs/job.ts';
import { deliveryIdOf } from '../../core/jobs/job-extras.ts';
import { decodeBody, payloadTextOf } from '../../core/messages/body.ts';
import { type Message, readMetadata, storedBodyOf } from '../../core/messages/message.ts';
import type { ClaimedJob } from '../../store/queries/jobs/claimed-jobs.ts';
import { plainStepKey } from '../steps/step-id.ts';
import type { StepRunner } from '../steps/step-runner.ts';
import type { AttemptLog } from './attempt-log.ts';

/** The source of a `RunningJob`'s data. The signal and the attempt log are created only when they are needed. */
export interface AttemptSource extends Abortable {
  readonly job: ClaimedJob;
  readonly installationId: string;
  readonly signal: AbortSignal;
  readonly attemptLog: AttemptLog;
  /** Set if the queue resumes. */
  readonly steps: StepRunner | undefined;
  reportProgress(value: unknown): void;
}

/** The `Job` that a handler sees. Its functions are bound, so they can be destructured. */
export class RunningJob implements Job {
  readonly id: string;
  readonly queue: string;
  readonly attempt: number;
  readonly #source: AttemptSource;
  #parsed: { value: unknown } | null;
  #decoded: Message | undefined;

  /** `validated` is what the queue's schema made of the payload. */
  constructor(source: AttemptSource, validated: { value: unknown } | null) {
    this.id = formatId('job', source.job.id);
    this.queue = source.job.queue;
    this.attempt = source.job.attempts + 1;
    this.#source = source;
    this.#parsed = validated;
  }

  /**
   * Reports the same aborts as `job.signal`, without the cost of creating an `AbortSignal`. It supports one listener at
   * a time.
   */
  static abortable(job: Job): Abortable {
    return #source in job ? job.#source : abortableBy(job.signal);
  }

  /**
   * Returns `job.state` only if a snooze in the current attempt set it. It is for work that must start again after a
   * failed attempt.
   */
  static stateOfAttempt(job: Job): unknown {
    return #source in job && job.#source.job.snoozeState === null ? undefined : job.state;
  }

  /** `job.body`, or the same as text if it is plain JSON, which saves a copy. */
  static bodyOf(job: Job): string | Uint8Array {
    if (!(#source in job)) return job.body;
    const { job: claimed } = job.#source;
    return claimed.extras === null || storedBodyOf(claimed).encoding === undefined ? claimed.payload : job.body;
  }

  get group(): string | null {
    return this.#source.job.group;
  }

  get orderKey(): string | null {
    return this.#source.job.orderKey;
  }

  get payload(): unknown {
    this.#parsed ??= { value: JSON.parse(this.payloadText) };
    return this.#parsed.value;
  }

  get payloadText(): string {
    const { job } = this.#source;
    return job.extras === null ? job.payload : payloadTextOf(storedBodyOf(job));
  }

  get body(): Uint8Array {
    return this.#message.body;
  }

  get headers(): Job['headers'] {
    return this.#message.headers ?? {};
  }

  get contentType(): string | null {
    return this.#source.job.extras === null ? null : (this.#message.contentType ?? null);
  }

  get origin(): Job['origin'] {
    return this.#message.origin ?? null;
  }

  get #message(): Message {
    const { job } = this.#source;
    this.#decoded ??= { ...readMetadata(job.extras), body: decodeBody(storedBodyOf(job)) };
    return this.#decoded;
  }

  get deliveryId(): string {
    return deliveryIdOf(this.#source.installationId, this.#source.job);
  }

  get createdAt(): Date {
    return new Date(this.#source.job.createdAt);
  }

  get state(): unknown {
    const { snoozeState, earlierState } = this.#source.job;
    const text = snoozeState ?? earlierState;
    return text === null ? undefined : JSON.parse(text);
  }

  get signal(): AbortSignal {
    return this.#source.signal;
  }

  get step(): Job['step'] {
    return (given, run, options) => {
      const name = String(given);
      const { steps, attemptLog, installationId, job } = this.#source;
      if (steps) return steps.run(name, run, options?.keep !== false);
      return attemptLog.step(name, () =>
        run({
          get key() {
            return plainStepKey(installationId, job, name);
          },
        }),
      );
    };
  }

  get log(): Job['log'] {
    return (...parts) => this.#source.attemptLog.log(parts);
  }

  get progress(): Job['progress'] {
    return (value) => this.#source.reportProgress(value);
  }

  get recordResponse(): Job['recordResponse'] {
    return (status, body) => this.#source.attemptLog.recordResponse(status, body);
  }
}
