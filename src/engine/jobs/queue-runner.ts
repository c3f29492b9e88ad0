import { mayBeOutage } from '../../core/flow/breaker.ts';
import type { Room } from '../../core/groups/plan-claim.ts';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import { type ClaimRequest, newLease } from '../../store/queries/jobs/claims.ts';
import { StepStore } from '../steps/step-store.ts';
import type { Claim } from './lease-keeper.ts';
import { QueueLeaser } from './queue-leaser.ts';
import type { Recording } from './recorder.ts';
import { Run, type Task } from './run.ts';
import type { WorkerServices } from './worker-services.ts';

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
export class QueueRunner extends QueueLeaser {
  readonly task: Task;
  /** The jobs that have ended, and wait only for the database. */
  settling = 0;
  readonly #services: WorkerServices;
  readonly #listener: Listener;
  readonly #stepStore: StepStore | undefined;

  constructor(queue: string, task: Task, services: WorkerServices, listener: Listener) {
    super(queue, task, services, listener.onBreakerClosed);
    this.task = task;
    this.#services = services;
    this.#listener = listener;
    this.#stepStore = task.definition.resume && new StepStore(task.runtime);
  }

  /** Leases due jobs as `lease` does, makes a run of each, and keeps their lease renewed. */
  async claim(
    request: ClaimRequest,
    { onEnded, leaseMs = this.task.definition.leaseMs, taskForJob, room }: ClaimOptions,
  ): Promise<{ runs: readonly Run[]; retryAt: number | null }> {
    const { payloads, leases, isolation, inFlight } = this.#services;
    const lease = newLease(this.task.runtime.store, leaseMs);
    const { jobs, retryAt } = await this.lease(lease, request, room);
    const report = (run: Run, result: Result): void => {
      if (run.startedAt !== null) isolation.handlers.end();
      this.task.batcher?.leave(run.job.id);
      onEnded(run, result);
    };
    const claim: Claim = { ...lease, runs: [], open: jobs.length, watched: false };
    claim.runs = jobs.map((job) => new Run(job, claim, taskForJob?.() ?? this.task, report, this.#stepStore));
    const bytes = jobs.reduce((sum, { payload }) => sum + payload.length, 0);
    this.heldBytes += bytes;
    payloads.hold(bytes);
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
    const done = onCommitted
      ? (recording: Recording): void => {
          onCommitted();
          this.#committed(recording);
        }
      : this.#committed;
    this.record(job, result, mayBeOutage(result) && this.gate.keepsRetries(job), done);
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
