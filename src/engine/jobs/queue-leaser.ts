import type { Room } from '../../core/groups/plan-claim.ts';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import { PRIORITY } from '../../core/jobs/job-state.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import { type ClaimedJob, kindOfJob, type UsualJob } from '../../store/queries/jobs/claimed-jobs.ts';
import { CLAIM_BYTES, type ClaimRequest, type Lease } from '../../store/queries/jobs/claims.ts';
import { GateKeeper } from '../flow/gate-keeper.ts';
import type { Runtime } from '../runtime.ts';
import type { Recording } from './recorder.ts';
import type { WorkerServices } from './worker-services.ts';

/** What recording an outcome needs to know of its job. */
export type LeasedJob = Omit<ClaimedJob, 'createdAt' | 'earlierState'>;

/** Leases one queue's jobs and records their outcomes, whether a handler runs them here or a pull worker elsewhere. */
export class QueueLeaser {
  readonly queue: string;
  readonly definition: QueueDefinition;
  readonly gate: GateKeeper;
  /** The size of the payloads that handlers hold, from their claim until their outcome is committed. */
  heldBytes = 0;
  readonly #services: WorkerServices;
  /** A claim's jobs are usually like those of the claim before it. */
  #usualJob: UsualJob = 'plain';

  constructor(
    queue: string,
    { runtime, definition }: { runtime: Runtime; definition: QueueDefinition },
    services: WorkerServices,
    onBreakerClosed: () => void,
  ) {
    this.queue = queue;
    this.definition = definition;
    this.#services = services;
    this.gate = new GateKeeper(runtime, queue, definition, services.inFlight, onBreakerClosed);
  }

  /**
   * Leases due jobs, within the queue's limits and breaker and the process's budget for payloads. If it gets none
   * because of the rate limit, `retryAt` is when to claim again.
   */
  async lease(
    lease: Lease,
    request: ClaimRequest,
    room?: () => Room,
  ): Promise<{ jobs: readonly ClaimedJob[]; retryAt: number | null }> {
    const claimed = await this.#services.payloads.reserveFor(this.heldBytes, (allowed) => {
      const maxBytes = Math.min(allowed, request.maxBytes ?? CLAIM_BYTES);
      return this.gate.claim(lease, { ...request, maxBytes, usualJob: this.#usualJob }, room);
    });
    const { jobs } = claimed;
    const typical = jobs[jobs.length >> 1];
    if (typical) this.#usualJob = kindOfJob(typical);
    // The jobs come in the order of their priority, in which bulk replays are last.
    if (jobs.at(-1)?.priority === PRIORITY.bulkReplay) this.#services.onReplayClaimed();
    return claimed;
  }

  /** Tells the breaker how the job ended, and records that. Outcomes that are recorded together share a transaction. */
  record(
    job: LeasedJob,
    result: Result,
    isFreeProbe: boolean,
    done: Recording['done'],
    onUnwritten?: Recording['onUnwritten'],
  ): void {
    this.gate.observe(job, result);
    const { payload, extras } = job;
    const { definition } = this;
    this.#services.recorder.record({
      claimed: job,
      payload,
      extras,
      result,
      definition,
      isFreeProbe,
      done,
      onUnwritten,
    });
  }
}
