import type { StandardSchemaV1 } from '@standard-schema/spec';
import { SETTLING, SentMessage } from '../../core/bridges/settling.ts';
import { BATCH_VENDORS } from '../../core/dlq/reply-reason.ts';
import { isExpired, type Result, type Timing } from '../../core/jobs/decide-outcome.ts';
import type { Failure } from '../../core/jobs/failure.ts';
import { HoldQueue, PermanentError, RetryAfter, Snooze, TimedOut } from '../../core/jobs/handler-signals.ts';
import type { Handler } from '../../core/jobs/job.ts';
import { readExtras } from '../../core/jobs/job-extras.ts';
import { applySchema } from '../../core/jobs/payload.ts';
import { isInstance, readThrown } from '../../core/jobs/read-thrown.ts';
import type { ErrorCode } from '../../core/jobs/status.ts';
import { payloadTextOf } from '../../core/messages/body.ts';
import { storedBodyOf } from '../../core/messages/message.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import { hasCode } from '../../core/reprise-error.ts';
import type { ClaimedJob } from '../../store/queries/jobs/claimed-jobs.ts';
import type { Lease } from '../../store/queries/jobs/claims.ts';
import type { Runtime } from '../runtime.ts';
import { becomeCurrentRun } from '../schedules/become-current-run.ts';
import { StepRunner, type StepTask } from '../steps/step-runner.ts';
import type { StepStore } from '../steps/step-store.ts';
import { LONGEST_TIMER_MS } from '../wait-group.ts';
import { AttemptLog } from './attempt-log.ts';
import type { Batcher } from './batcher.ts';
import { type AttemptSource, RunningJob } from './running-job.ts';
import { type AttemptSpan, activeTracer, startAttemptSpan } from './tracing.ts';

/** How one queue's jobs are run. */
export interface Task extends StepTask {
  readonly runtime: Runtime;
  readonly definition: QueueDefinition;
  readonly handler: Handler;
  readonly schema: StandardSchemaV1 | undefined;
  /** Set for a batch handler. `handler` is then the batcher's `join`. */
  readonly batcher?: Batcher;
}

/** How many of a queue's jobs one process runs at once. */
export function slotsOf({ definition, batcher }: Task): number {
  return definition.concurrency * (batcher?.size ?? 1);
}

/** A period of work with a time limit: one call of `tick`, or one scheduled invocation of a Cloudflare Worker. */
export interface Round {
  /** When the round started, as a `performance.now()`. */
  readonly startedAt: number;
  readonly lengthMs: number;
  /** The name of the time limit, for the timeout error's message. */
  readonly limit: string;
}

/**
 * A job that started within this first part of a round has had nearly the whole round. Another round could not give it
 * much more time.
 */
const EARLY_START = 0.25;

/** Why an attempt is cut short. */
type Interruption = 'timeout' | 'discarded' | 'lease_lost' | 'shutdown';

const ABORT_REASONS: Record<Interruption, string> = {
  timeout: 'The attempt timed out',
  discarded: 'An operator discarded the job',
  lease_lost: 'The lease on the job was lost',
  shutdown: 'Reprise is shutting down',
};

/** How long a handler gets to return after a shutdown has aborted it. */
export const SHUTDOWN_PATIENCE_MS = 250;

/** One claimed job, from its claim to its result. It reports exactly one result, whatever the handler does. */
export class Run implements AttemptSource {
  readonly job: ClaimedJob;
  /** When the handler was called, as a `performance.now()`. */
  startedAt: number | null = null;
  readonly steps: StepRunner | undefined;
  readonly #lease: Lease;
  readonly #task: Task;
  #report: ((run: Run, result: Result) => void) | null;
  #clockAtStart = 0;
  #controller: AbortController | null = null;
  #onAbort: ((reason: unknown) => void) | null = null;
  #attemptLog: AttemptLog | null = null;
  #interruption: Interruption | null = null;
  #stepAtInterruption: string | null = null;
  /** The round that ended while the handler was running. */
  #outlasted: Round | null = null;
  /** How the handler failed, while the attempt waits for steps that are still running. */
  #decided: Result | undefined;
  #span: AttemptSpan | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    job: ClaimedJob,
    lease: Lease,
    task: Task,
    report: (run: Run, result: Result) => void,
    stepStore?: StepStore,
  ) {
    this.job = job;
    this.#lease = lease;
    this.#task = task;
    this.#report = report;
    this.steps = stepStore && new StepRunner(this, task, stepStore);
  }

  get finished(): boolean {
    return this.#report === null;
  }

  get installationId(): string {
    return this.#task.runtime.installationId;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  get attemptLog(): AttemptLog {
    this.#attemptLog ??= new AttemptLog(this.#task.runtime.redactor, this.startedAt ?? 0);
    return this.#attemptLog;
  }

  reportProgress(value: unknown): void {
    this.#task.runtime.progress.set(this, this.#clockAtStart, value);
  }

  belongsTo(task: Task): boolean {
    return this.#task === task;
  }

  onAbort(listener: ((reason: unknown) => void) | null): void {
    this.#onAbort = listener;
    if (this.#interruption) listener?.(this.signal.reason);
  }

  start(startedAt: number): void {
    const { runtime, definition } = this.#task;
    this.startedAt = startedAt;
    this.#clockAtStart = runtime.store.now();
    // A blocked event loop or a slow reply can outlast the lease, and another process may have the job by now.
    if (this.#clockAtStart >= this.#lease.until) {
      this.#finish({ kind: 'released' });
      return;
    }
    const { schedule } = readExtras(this.job.extras);
    if (schedule === undefined && isExpired(this.job, definition.retry, this.#clockAtStart)) {
      this.#finish({ kind: 'expired', at: this.#clockAtStart });
      return;
    }
    if (definition.timeoutMs !== null) this.#timer = setTimeout(() => this.interrupt('timeout'), definition.timeoutMs);
    const prepared =
      schedule === undefined
        ? this.#prepare()
        : becomeCurrentRun(runtime, schedule, this.job.id).then(() => this.#prepare());
    const handler = runtime.middleware.wrap(this.#task.handler, this);
    // The promise calls the handler directly, so the handler's stack has no frames from Reprise. Each extra frame would
    // make its errors slower to create and larger to store.
    prepared.then(this.#startSpan(handler)?.handler ?? handler).then(
      (value) => this.#handlerEnded(this.#returned(value)),
      (thrown) => this.#handlerEnded(this.#threw(this.steps?.fault ? this.steps.fault.error : thrown)),
    );
  }

  /** Puts the job back in the queue without using an attempt, if it has not started. */
  release(): void {
    if (this.startedAt === null) this.#finish({ kind: 'released' });
  }

  /**
   * Aborts the job's signal. The job keeps its lease while the handler stops, so that no other worker runs it
   * meanwhile.
   */
  interrupt(why: Interruption): void {
    this.release();
    if (this.finished || (this.#interruption && why !== 'shutdown')) return;
    if (!this.#interruption) {
      this.#interruption = why;
      this.#stepAtInterruption = this.attemptLog.interrupt(why === 'timeout');
      this.#controller ??= new AbortController();
      const reason = new DOMException(ABORT_REASONS[why], why === 'timeout' ? 'TimeoutError' : 'AbortError');
      this.steps?.stop(reason);
      this.#controller.abort(reason);
      this.#onAbort?.(this.signal.reason);
    }
    // The handler of a discarded job may still succeed. If the queue has no timeout, Reprise waits for it without a
    // limit.
    if (why === 'discarded' && this.#task.definition.timeoutMs === null) return;
    const { timeoutMs, leaseMs } = this.#task.definition;
    const graceMs = why === 'shutdown' ? SHUTDOWN_PATIENCE_MS : leaseMs + (why === 'discarded' ? (timeoutMs ?? 0) : 0);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(
      () => this.#finish(this.#decided ?? this.#interrupted()),
      Math.min(graceMs, LONGEST_TIMER_MS),
    );
  }

  /**
   * Stops the job at the end of a round. A job that started early in the round fails with a timeout. A job that started
   * later uses no attempt, and is put at the front of its queue for the next round.
   */
  endRound(round: Round): void {
    if (this.startedAt !== null && !this.#interruption) {
      this.#outlasted = round;
      if (this.startedAt - round.startedAt <= EARLY_START * round.lengthMs) this.interrupt('timeout');
    }
    this.interrupt('shutdown');
  }

  #prepare(): Promise<RunningJob> {
    const { schema } = this.#task;
    // A scheduled job first checks that no other run of its schedule is unfinished, and may be interrupted during that
    // check.
    if (this.#interruption) return Promise.reject(this.signal.reason);
    if (!schema) return Promise.resolve(new RunningJob(this, null));
    return applySchema(schema, payloadTextOf(storedBodyOf(this.job)), 'payload').then(
      (value) => new RunningJob(this, { value }),
      asPermanent,
    );
  }

  #startSpan(handler: Handler): AttemptSpan | undefined {
    const tracer = activeTracer();
    if (!tracer) return undefined;
    const { traceparent } = readExtras(this.job.extras);
    this.#span = startAttemptSpan(tracer, handler, new RunningJob(this, null), traceparent);
    return this.#span;
  }

  #returned(value: unknown): Result {
    if (this.#interruption === 'timeout') return this.#interrupted();
    if (this.steps?.fault) return this.#threw(this.steps.fault.error);
    if (isInstance(value, SentMessage))
      return { kind: 'snoozed', until: SETTLING, state: null, answeredAt: this.#clockAtStart, sent: value };
    if (value !== undefined) this.attemptLog.recordResult(value);
    return { kind: 'succeeded', timing: this.#timing() };
  }

  #threw(thrown: unknown): Result {
    if (this.#interruption) return this.#interrupted();
    const timing = this.#timing();
    const answeredAt = this.#attemptLog?.answered ? timing.startedAt : undefined;
    if (isInstance(thrown, Snooze)) {
      const { startedAt, endedAt } = timing;
      return { kind: 'snoozed', startedAt, until: endedAt + thrown.waitMs, state: thrown.stateText, answeredAt };
    }
    const failure = this.#failureOf(thrown);
    // A single replay ignores an open breaker, so holding it would run it again at once. It fails normally instead.
    if (isInstance(thrown, HoldQueue) && this.#task.definition.breaker && this.job.status !== 'replaying')
      return { kind: 'held', failure };
    const retryAfterMs = isInstance(thrown, RetryAfter) ? thrown.waitMs : null;
    return { kind: 'failed', timing, failure, retryAfterMs, answeredAt };
  }

  #failureOf(thrown: unknown): Failure {
    const { runtime, definition } = this.#task;
    const step = this.#attemptLog?.stepThatThrew(thrown) ?? null;
    const failure = runtime.failures.read(this.job.queue, codeOf(thrown), readThrown(thrown), step);
    const reply = this.#attemptLog?.finalResponse;
    if (!reply || failure.code === 'timeout' || BATCH_VENDORS.includes(definition.kind)) return failure;
    return runtime.failures.withReply(failure, reply, this.job.payload);
  }

  #interrupted(): Result {
    const timing = this.#timing();
    if (this.#interruption === 'shutdown') return { kind: 'released', goesFirst: this.#outlasted !== null };
    if (this.#interruption === 'discarded') return { kind: 'aborted', timing };
    if (this.#interruption === 'lease_lost') return { kind: 'lease_lost', timing };
    const { runtime, definition } = this.#task;
    const thrown = readThrown(
      new TimedOut(this.#outlasted?.lengthMs ?? definition.timeoutMs ?? 0, this.#outlasted?.limit),
    );
    const failure = runtime.failures.read(this.job.queue, 'timeout', thrown, this.#stepAtInterruption);
    return { kind: 'failed', timing, failure, retryAfterMs: null };
  }

  #timing(): Timing {
    const notes = this.#attemptLog?.read();
    return {
      startedAt: this.#clockAtStart,
      endedAt: this.#task.runtime.store.now(),
      notes: notes?.text ?? null,
      steps: notes?.steps,
    };
  }

  /** A job that may run again keeps its lease until its running steps have ended, so that they are not repeated. */
  #handlerEnded(result: Result): void {
    if (!this.steps || result.kind === 'succeeded') {
      this.#finish(result);
      return;
    }
    this.#decided = result;
    this.steps.drain(() => this.#finish('timing' in result ? { ...result, timing: this.#timing() } : result));
  }

  #finish(result: Result): void {
    const report = this.#report;
    this.#report = null;
    if (this.#timer) clearTimeout(this.#timer);
    if (!report) return;
    this.#span?.end(result);
    if (this.steps) this.steps.close(result.kind === 'succeeded', () => report(this, result));
    else report(this, result);
  }
}

function codeOf(thrown: unknown): ErrorCode {
  if (isInstance(thrown, PermanentError)) return 'permanent';
  return isInstance(thrown, TimedOut) ? 'timeout' : 'delivery_failed';
}

/** A payload that fails its schema will fail it on every retry. */
function asPermanent(error: unknown): never {
  throw hasCode(error, 'invalid_payload') ? new PermanentError(error.message, { code: error.code }) : error;
}
