import {
  afterObservations,
  afterProbeStart,
  afterUnusedProbe,
  type Breaker,
  healthOf,
  keepsRetries,
  mayBeOutage,
} from '../../core/flow/breaker.ts';
import type { BreakerPolicy } from '../../core/flow/breaker-policy.ts';
import { type Admission, admissionAt, type Gate } from '../../core/flow/gate.ts';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import { type JobState, PRIORITY } from '../../core/jobs/job-state.ts';
import { breakerNotices } from '../../core/notifications/notices.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import {
  claimFreely,
  claimThroughGate,
  claimWhileClosed,
  findProbe,
  type GatedClaim,
  readGates,
  toGate,
  writeBreaker,
} from '../../store/queries/flow/gates.ts';
import type { ClaimedJob } from '../../store/queries/jobs/claimed-jobs.ts';
import type { ClaimRequest, Lease } from '../../store/queries/jobs/claims.ts';
import { notifyStatements } from '../../store/queries/notifications/notify.ts';
import { ReplayShare } from '../replays/replay-share.ts';
import type { Runtime } from '../runtime.ts';
import type { WaitGroup } from '../wait-group.ts';

/**
 * If other processes change the gate first this many times in a row, the worker waits briefly before it tries again.
 */
const MOST_TRIES = 5;

/** The result of a claim. If the rate limit allowed no job, `retryAt` is the time at which to claim again. */
interface Admitted {
  readonly jobs: ClaimedJob[];
  readonly retryAt: number | null;
}

/**
 * Applies a queue's rate limit and breaker to one worker's claims, and reports the attempts' results to the breaker.
 */
export class GateKeeper {
  readonly replayShare: ReplayShare;
  readonly #runtime: Runtime;
  readonly #queue: string;
  readonly #definition: QueueDefinition;
  readonly #ungated: boolean;
  readonly #inFlight: WaitGroup;
  readonly #onClosed: () => void;
  #gate: Gate = toGate(undefined);
  #probeToken = 0;
  #probeKeepsRetries = false;
  #healthyAt: number | null = null;
  #unhealthy = new Set<number>();
  #reason: string | undefined;
  #opensAtOnce = false;
  /** The failed jobs that are being written to the shared breaker right now. Null if no write is in progress. */
  #reporting: ReadonlySet<number> | null = null;

  constructor(runtime: Runtime, queue: string, definition: QueueDefinition, inFlight: WaitGroup, onClosed: () => void) {
    this.#runtime = runtime;
    this.#queue = queue;
    this.#definition = definition;
    this.#ungated = !definition.rateLimit && !definition.breaker;
    this.#inFlight = inFlight;
    this.#onClosed = onClosed;
    this.replayShare = new ReplayShare(runtime.random());
  }

  /** Updates the cached gate with one that another query has read, unless the cached one is newer. */
  learn(gate: Gate): void {
    if (gate.version >= this.#gate.version) this.#gate = gate;
  }

  admission(): Admission {
    return admissionAt(this.#definition, this.#gate, this.#runtime.store.now());
  }

  /**
   * Whether a rate limit or an open breaker applies. The worker then claims only as many jobs as it has free slots,
   * because jobs that were claimed in advance could later all start at once.
   */
  get paced(): boolean {
    if (this.#ungated) return false;
    const { allowance, breakerOpen } = this.admission();
    return allowance !== null || breakerOpen;
  }

  /**
   * Claims the jobs that the gate allows. A request that names one job id is treated as an operator's single replay.
   */
  async claim(lease: Lease, request: ClaimRequest): Promise<Admitted> {
    if (this.#ungated)
      return { jobs: await claimFreely(this.#runtime.store, lease, this.#withReplayShare(request)), retryAt: null };
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const admission = this.admission();
      const claim = await this.#claimOnce(lease, request, admission);
      if (claim) this.learn(claim.gate);
      if (claim?.outdated) continue;
      const jobs = claim?.jobs ?? [];
      return {
        jobs,
        retryAt: jobs.length === 0 && admission.jobAt > 0 && !admission.breakerOpen ? admission.jobAt : null,
      };
    }
    return { jobs: [], retryAt: 0 };
  }

  /**
   * Whether a claimed job may start. Once this process has seen enough failures to open the breaker, it refuses jobs at
   * once, without waiting for the database to record that.
   */
  admits(job: JobState): boolean {
    const policy = this.#definition.breaker;
    if (!policy || job.token === this.#probeToken || job.status === 'replaying') return true;
    const { openedAt, streak } = this.#gate.breaker;
    if (openedAt !== null) return false;
    const unreported = (this.#reporting?.size ?? 0) + this.#unhealthy.size;
    // If no failure is waiting to be written, nothing will open the breaker, so the job must start. Otherwise it would
    // be claimed and refused for ever.
    if (unreported === 0 || streak.length + unreported < policy.failures) return true;
    const earlier = this.#healthyAt === null ? [...streak, ...(this.#reporting ?? [])] : [];
    return new Set([...earlier, ...this.#unhealthy]).size < policy.failures;
  }

  /** Whether the job was a probe, and has failed in a way that uses no retry. */
  isFreeProbe(job: JobState, result: Result): boolean {
    return (
      job.token === this.#probeToken && this.#probeKeepsRetries && job.status !== 'replaying' && mayBeOutage(result)
    );
  }

  observe(job: JobState, result: Result): void {
    const policy = this.#definition.breaker;
    if (policy) this.#observe(job, result, policy);
  }

  /**
   * This is separate from `observe`, which runs for every job and would otherwise allocate memory for the closures
   * here.
   */
  #observe(job: JobState, result: Result, policy: BreakerPolicy): void {
    if (result.kind === 'expired' && job.token === this.#probeToken) {
      void this.#inFlight.during(() => this.#change(afterUnusedProbe));
    }
    const health = healthOf(result);
    if (!health) return;
    if (health === 'unhealthy') {
      this.#unhealthy.add(job.id);
      this.#opensAtOnce ||= result.kind === 'held';
      if ('failure' in result) this.#reason = result.failure.message;
    } else {
      // A success changes nothing in a closed breaker with no recent failures, so it needs no database write.
      if (isClear(this.#gate.breaker) && this.#unhealthy.size === 0 && !this.#reporting) return;
      this.#unhealthy.clear();
      this.#opensAtOnce = false;
      const startedAt =
        'timing' in result ? result.timing.startedAt : result.kind === 'snoozed' ? result.answeredAt : 0;
      this.#healthyAt = Math.max(this.#healthyAt ?? 0, startedAt ?? 0);
    }
    if (!this.#reporting) void this.#inFlight.during(() => this.#reportAll(policy));
  }

  /** Makes one try at claiming. Returns null if the gate allows no job. */
  async #claimOnce(lease: Lease, request: ClaimRequest, admission: Admission): Promise<GatedClaim | null> {
    const { store } = this.#runtime;
    const { allowance, breakerOpen, jobAt } = admission;
    const gate = this.#gate;
    if (!allowance && !breakerOpen) return claimWhileClosed(store, lease, this.#withReplayShare(request));
    const limit = Math.min(request.limit, allowance?.count ?? Infinity);
    if (limit <= 0) return null;
    const charge = { gate, allowance, probe: null, ttlMs: this.#definition.retry.ttlMs };
    if (!breakerOpen || request.onlyId !== undefined)
      return claimThroughGate(store, lease, this.#withReplayShare({ ...request, limit }), charge);

    const policy = this.#definition.breaker;
    const onlyId = policy && jobAt <= store.now() ? await findProbe(store, request, gate.breaker.probes) : null;
    if (policy && onlyId !== null) {
      const probe = afterProbeStart(gate.breaker, policy, store.now());
      const claim = await claimThroughGate(store, lease, { ...request, limit: 1, onlyId }, { ...charge, probe });
      if (claim.jobs.length === 0) return claim;
      this.#probeToken = lease.token;
      this.#probeKeepsRetries = keepsRetries(probe, policy, store.now());
      return claim;
    }
    const lanes = request.lanes.filter((lane) => lane === PRIORITY.singleReplay);
    return lanes.length > 0 ? claimThroughGate(store, lease, { ...request, limit, lanes }, charge) : null;
  }

  #withReplayShare(request: ClaimRequest): ClaimRequest {
    const replayShare = request.lanes.includes(PRIORITY.bulkReplay) ? this.replayShare.of(request.limit) : 0;
    return replayShare === 0 ? request : { ...request, replayShare };
  }

  async #reportAll(policy: BreakerPolicy): Promise<void> {
    while (this.#healthyAt !== null || this.#unhealthy.size > 0) {
      const observations = {
        healthyAt: this.#healthyAt,
        unhealthy: this.#unhealthy,
        reason: this.#reason,
        opensAtOnce: this.#opensAtOnce,
      };
      this.#opensAtOnce = false;
      this.#reporting = this.#unhealthy;
      this.#healthyAt = null;
      this.#unhealthy = new Set();
      await this.#change((breaker, now) => afterObservations(breaker, observations, policy, now));
    }
    this.#reporting = null;
  }

  /**
   * Updates the breaker in the database. An error is reported and not thrown, because later attempts will update the
   * breaker again.
   */
  async #change(decide: (breaker: Breaker, now: number) => Breaker): Promise<void> {
    const { store, events } = this.#runtime;
    const queue = this.#queue;
    try {
      let gate = (await readGates(store, [queue])).get(queue);
      while (gate) {
        const before = gate.breaker;
        const after = decide(before, store.now());
        const notices = await notifyStatements(store, breakerNotices(queue, before, after, store.now()));
        const reply =
          after === before ? { gate, written: true } : await writeBreaker(store, queue, gate, after, notices);
        gate = reply.gate;
        this.learn(gate);
        if (!reply.written) continue;
        if ((before.openedAt === null) === (after.openedAt === null)) return;
        events.emit('breaker', { queue, state: after.openedAt === null ? 'closed' : 'open' });
        if (after.openedAt === null) this.#onClosed();
        return;
      }
    } catch (error) {
      events.report(error);
    }
  }
}

function isClear({ openedAt, streak }: Breaker): boolean {
  return openedAt === null && streak.length === 0;
}
