import { formatId } from '../../core/id.ts';
import { type Abortable, abortableBy } from '../../core/jobs/abortable.ts';
import type { Job } from '../../core/jobs/job.ts';
import { deliveryIdOf } from '../../core/jobs/job-extras.ts';
import type { ClaimedJob } from '../../store/queries/jobs/claimed-jobs.ts';
import type { AttemptLog } from './attempt-log.ts';

/** What a `RunningJob` draws on. Each part is made only if the handler asks for it. */
export interface AttemptSource extends Abortable {
  readonly job: ClaimedJob;
  readonly installationId: string;
  readonly signal: AbortSignal;
  readonly attemptLog: AttemptLog;
}

/** The `Job` that a handler sees. Its functions are bound, so they can be destructured. */
export class RunningJob implements Job {
  readonly id: string;
  readonly queue: string;
  readonly attempt: number;
  readonly #source: AttemptSource;
  #parsed: { value: unknown } | null;

  /** `validated` is what the queue's schema made of the payload. */
  constructor(source: AttemptSource, validated: { value: unknown } | null) {
    this.id = formatId('job', source.job.id);
    this.queue = source.job.queue;
    this.attempt = source.job.attempts + 1;
    this.#source = source;
    this.#parsed = validated;
  }

  /** What `job.signal` tells, without making the signal. It takes one listener at a time. */
  static abortable(job: Job): Abortable {
    return #source in job ? job.#source : abortableBy(job.signal);
  }

  /** `job.state`, unless it is from before a failed attempt. It is for work that starts again after a failure. */
  static stateOfAttempt(job: Job): unknown {
    return #source in job && job.#source.job.snoozeState === null ? undefined : job.state;
  }

  get payload(): unknown {
    this.#parsed ??= { value: JSON.parse(this.payloadText) };
    return this.#parsed.value;
  }

  get payloadText(): string {
    return this.#source.job.payload;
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
    return (name, run) => this.#source.attemptLog.step(String(name), run);
  }

  get log(): Job['log'] {
    return (...parts) => this.#source.attemptLog.log(parts);
  }

  get recordResponse(): Job['recordResponse'] {
    return (status, body) => this.#source.attemptLog.recordResponse(status, body);
  }
}
