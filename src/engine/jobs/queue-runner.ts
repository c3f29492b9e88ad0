import type { Room } from '../../core/groups/plan-claim.ts';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import { PRIORITY } from '../../core/jobs/job-state.ts';
import { isPlain } from '../../store/queries/jobs/claimed-jobs.ts';
import { type ClaimRequest, newLease } from '../../store/queries/jobs/claims.ts';
import { GateKeeper } from '../flow/gate-keeper.ts';
import { StepStore } from '../steps/step-store.ts';
import type { WaitGroup } from '../wait-group.ts';
import type { Isolation } from './isolation.ts';
import type { Claim, LeaseKeeper } from './lease-keeper.ts';
import type { PayloadBudget } from './payload-budget.ts';
import type { Recorder, Recording } from './recorder.ts';
import { Run, type Task } from './run.ts';

/** What all the queues of one process share. */
export interface WorkerServices {
  readonly recorder: Recorder;
  readonly leases: LeaseKeeper;
  readonly isolation: Isolation;
  readonly payloads: PayloadBudget;
  /** Claims in flight, and claimed jobs whose outcome is not yet committed. */
  readonly inFlight: WaitGroup;
  /** Called when entries of a bulk replay have been claimed, so that the replay can release its next entries. */
  onReplayClaimed(): void;
}

/** What the caller of `claim` decides. */
export interface ClaimOptions {
  /** Called once for each job, when its handler has ended or it is given back. The caller must then `settle` it. */
  readonly onEnded: (run: Run, result: Result) => void;
  /** Default: the queue's lease. */
  readonly leaseMs?: number;
  /** Returns the task for each job, if the jobs need a different task from the queue's. */
  readonly taskForJob?: () => Task;
  /** For a queue with groups: how the caller's slots are used. Without it, the caller starts all the jobs at once. */
  readonly room?: (() => Room) | undefined;
}

/** What a runner tells its owner. */
interface Listener {
  onBreakerClosed(): void;
  /** The outcome of a job has been committed. */
  onSettled(): void;
}

/**
 * Claims, starts and settles the jobs of one queue. Every way of running jobs goes through these three steps, and decides
 * only when to take each: the background workers, `tick`, and a Cloudflare Worker's run.
 */
export class QueueRunner {
  readonly queue: string;
  readonly task: Task;
  readonly gate: GateKeeper;
  /** The size of the payloads of the claimed jobs whose outcome is not yet committed. */
  heldBytes = 0;
  /** The jobs that have ended, and wait only for the database. */
  settling = 0;
  readonly #services: WorkerServices;
  readonly #listener: Listener;
  readonly #stepStore: StepStore | undefined;
  /** A claim's jobs are usually like those of the claim before it. */
  #expectsPlain = true;

  constructor(queue: string, task: Task, services: WorkerServices, listener: Listener) {
    this.queue = queue;
    this.task = task;
    this.#services = services;
    this.#listener = listener;
    this.#stepStore = task.definition.resume && new StepStore(task.runtime);
    this.gate = new GateKeeper(task.runtime, queue, task.definition, services.inFlight, listener.onBreakerClosed);
  }

  /**
   * Leases due jobs, within the queue's rate limit and breaker and the process's budget for payloads. If it gets none
   * because of the rate limit, `retryAt` is when to claim again.
   */
  async claim(
    request: ClaimRequest,
    { onEnded, leaseMs = this.task.definition.leaseMs, taskForJob, room }: ClaimOptions,
  ): Promise<{ runs: readonly Run[]; retryAt: number | null }> {
    const { payloads, leases, isolation, inFlight } = this.#services;
    const lease = newLease(this.task.runtime.store, leaseMs);
    const { jobs, retryAt } = await payloads.reserveFor(this.heldBytes, (maxBytes) =>
      this.gate.claim(lease, { ...request, maxBytes, expectsPlain: this.#expectsPlain }, room),
    );
    const typical = jobs[jobs.length >> 1];
    if (typical) this.#expectsPlain = isPlain(typical);
    const report = (run: Run, result: Result): void => {
      if (run.startedAt !== null) isolation.handlers.end();
      this.task.batcher?.leave(run.job.id);
      onEnded(run, result);
    };
    const claim: Claim = { ...lease, leaseMs, runs: [], open: jobs.length, watched: false };
    claim.runs = jobs.map((job) => new Run(job, claim, taskForJob?.() ?? this.task, report, this.#stepStore));
    const bytes = jobs.reduce((sum, { payload }) => sum + payload.length, 0);
    this.heldBytes += bytes;
    payloads.hold(bytes);
    // The jobs come in the order of their priority, in which bulk replays are last.
    if (jobs.at(-1)?.priority === PRIORITY.bulkReplay) this.#services.onReplayClaimed();
    inFlight.begin(jobs.length);
    if (jobs.length > 0) leases.keep(claim);
    return { runs: claim.runs, retryAt };
  }

  /** Calls the handler, unless the breaker has opened since the claim, in which case the job is given back. */
  start(run: Run, now: number): void {
    if (!this.gate.admits(run.job)) run.release();
    if (run.finished) return;
    this.#services.isolation.handlers.begin();
    run.start(now);
  }

  /** Tells the breaker how the job ended, and records that. Outcomes that are settled together share a transaction. */
  settle({ job }: Run, result: Result, onCommitted?: () => void): void {
    this.settling++;
    this.gate.observe(job, result);
    this.#services.recorder.record({
      claimed: job,
      payload: job.payload,
      extras: job.extras,
      result,
      definition: this.task.definition,
      isFreeProbe: this.gate.isFreeProbe(job, result),
      done: onCommitted
        ? (recording) => {
            onCommitted();
            this.#committed(recording);
          }
        : this.#committed,
    });
  }

  readonly #committed = ({ claimed, payload }: Recording): void => {
    this.settling--;
    this.heldBytes -= payload.length;
    this.#services.payloads.release(payload.length);
    this.#services.leases.forget(claimed.token);
    this.#listener.onSettled();
    this.#services.inFlight.end();
  };
}
