import {
  afterObservations,
  afterProbeStart,
  afterUnusedProbe,
  type Breaker,
  healthOf,
  keepsRetries,
} from '../../core/flow/breaker.ts';
import type { BreakerPolicy } from '../../core/flow/breaker-policy.ts';
import { type Admission, admissionAt, type Gate, limitsRunning } from '../../core/flow/gate.ts';
import { ObservationLog } from '../../core/flow/observation-log.ts';
import { groupNameOf } from '../../core/groups/group-state.ts';
import type { Room } from '../../core/groups/plan-claim.ts';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import { type JobState, PRIORITY } from '../../core/jobs/job-state.ts';
import type { Suspect } from '../../core/jobs/suspects.ts';
import { breakerNotices } from '../../core/notifications/notices.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import { hashText } from '../../core/text/hash-text.ts';
import {
  claimFreely,
  claimThroughGate,
  claimWhileClosed,
  findProbe,
  type GatedClaim,
  readGateAndRunning,
  readGates,
  toGate,
  writeBreaker,
} from '../../store/queries/flow/gates.ts';
import type { ClaimedJob } from '../../store/queries/jobs/claimed-jobs.ts';
import { type ClaimRequest, type Lease, restartLease } from '../../store/queries/jobs/claims.ts';
import { readNextSuspect } from '../../store/queries/jobs/suspects.ts';
import { notifyStatements } from '../../store/queries/notifications/notify.ts';
import { GroupBreakers } from '../groups/group-breakers.ts';
import { GroupClaimer, type Waits } from '../groups/group-claimer.ts';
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
  /** Whether a job that ends in any process can let another start, because the number of running jobs is limited. */
  readonly limitsRunning: boolean;
  readonly #groups: GroupClaimer | null;
  readonly #groupBreakers: GroupBreakers | null;
  readonly #runtime: Runtime;
  readonly #queue: string;
  readonly #definition: QueueDefinition;
  readonly #ungated: boolean;
  readonly #inFlight: WaitGroup;
  readonly #onClosed: () => void;
  #gate: Gate = toGate(undefined);
  #probeToken = 0;
  #probeKeepsRetries = false;
  readonly #log = new ObservationLog();
  #reporting = false;

  constructor(runtime: Runtime, queue: string, definition: QueueDefinition, inFlight: WaitGroup, onClosed: () => void) {
    this.#runtime = runtime;
    this.#queue = queue;
    this.#definition = definition;
    const { rateLimit, breaker, groups, globalConcurrency } = definition;
    this.#ungated = !rateLimit && !breaker && !groups && !globalConcurrency;
    this.limitsRunning = limitsRunning(definition);
    this.#groupBreakers = groups && breaker && new GroupBreakers(runtime, queue, breaker, inFlight, onClosed);
    this.#groups = groups && new GroupClaimer(runtime.store, definition, groups, this.#groupBreakers);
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
   * because jobs that were claimed in advance could later all start at once. So it does with `globalConcurrency`,
   * because those jobs would take the place of jobs that another process could run.
   */
  get paced(): boolean {
    if (this.#ungated) return false;
    if (this.#definition.globalConcurrency || this.#definition.groups?.rateLimit) return true;
    const { allowance, breakerOpen } = this.admission();
    return allowance !== null || breakerOpen;
  }

  /**
   * Claims the jobs that the gate allows. A request that names one job id is treated as an operator's single replay.
   */
  async claim(lease: Lease, request: ClaimRequest, room?: () => Room): Promise<Admitted> {
    if (this.#ungated)
      return { jobs: await claimFreely(this.#runtime.store, lease, this.#withReplayShare(request)), retryAt: null };
    if (this.#groups) return this.#claimFromGroups(this.#groups, lease, request, room);
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const { gate, free } = this.limitsRunning ? await this.#readFreeSlots() : { gate: this.#gate, free: Infinity };
      const admission = admissionAt(this.#definition, gate, this.#runtime.store.now());
      const limited = free < request.limit ? { ...request, limit: free } : request;
      restartLease(this.#runtime.store, lease);
      const claim = await this.#claimOnce(lease, limited, gate, admission);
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
   * Reads when the queue's due jobs and suspects may start, as far as groups and `globalConcurrency` decide that. It
   * gives null for a queue that has neither.
   */
  readWaits(hasSuspects: boolean): Promise<Waits> | null {
    if (this.#groups) return this.#groups.readWaits(this.#queue, hasSuspects);
    if (!this.limitsRunning) return null;
    return this.#readFreeSlots().then(({ free }) => {
      const at = free > 0 ? 0 : Infinity;
      return { jobs: at, suspect: at, nextAllowedAt: Infinity, hasMore: false };
    });
  }

  /** The suspect to run next. A suspect whose group has to wait is passed over. */
  nextSuspect(): Promise<Suspect | null> {
    return this.#groups?.nextSuspect(this.#queue) ?? readNextSuspect(this.#runtime.store, this.#queue);
  }

  /**
   * Whether a claimed job may start. Once this process has seen enough failures to open the breaker, it refuses jobs at
   * once, without waiting for the database to record that.
   */
  admits(job: JobState): boolean {
    const policy = this.#definition.breaker;
    if (!policy || job.token === this.#probeToken || job.status === 'replaying') return true;
    return this.#log.staysClosed(this.#gate.breaker, policy) && (this.#groupBreakers?.admits(job) ?? true);
  }

  /** Whether the job is a probe that uses no retry if the outage makes it fail. */
  keepsRetries(job: JobState): boolean {
    if (job.token !== this.#probeToken) return this.#groupBreakers?.keepsRetries(job) ?? false;
    return this.#probeKeepsRetries && job.status !== 'replaying';
  }

  /** Reads the breakers of jobs that another process has claimed, so that their results can be observed here. */
  async readBreakers(jobs: readonly JobState[]): Promise<void> {
    if (!this.#definition.breaker || jobs.length === 0) return;
    const [gates] = await Promise.all([readGates(this.#runtime.store, [this.#queue]), this.#groupBreakers?.read(jobs)]);
    for (const gate of gates.values()) this.learn(gate);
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
    const { breaker } = this.#gate;
    const groupBreakers = this.#groupBreakers;
    if (!groupBreakers) this.#log.add(breaker, job.id, result, result.kind === 'held');
    else {
      // Only a group that has just begun to fail suggests that the trouble is not its own.
      if (healthOf(result) !== 'unhealthy' || !groupBreakers.isFailing(job))
        this.#log.add(breaker, hashText(groupNameOf(job)), result, false);
      groupBreakers.observe(job, result);
    }
    if (this.#log.hasNews && !this.#reporting) void this.#inFlight.during(() => this.#reportAll(policy));
  }

  async #claimFromGroups(
    groups: GroupClaimer,
    lease: Lease,
    request: ClaimRequest,
    room?: () => Room,
  ): Promise<Admitted> {
    const { allowance, replayAt } = this.admission();
    if (allowance?.count === 0) return { jobs: [], retryAt: replayAt };
    const withShare = this.#withReplayShare(request);
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const decision = await groups.decide(withShare, room);
      const { found, plan, hasWork, nextAt } = decision;
      this.learn(found.gate);
      if (!hasWork && found.moved === 0) return { jobs: [], retryAt: nextAt < Infinity ? nextAt : null };
      if (!hasWork) continue;
      restartLease(this.#runtime.store, lease);
      const { jobs, gate } = await groups.claim(lease, withShare, decision);
      this.learn(gate);
      if (jobs.length === 0) continue;
      if (plan.probe) this.#noteProbe(lease, found.gate.breaker);
      return { jobs, retryAt: null };
    }
    return { jobs: [], retryAt: 0 };
  }

  #noteProbe({ token }: Lease, breaker: Breaker): void {
    const policy = this.#definition.breaker;
    this.#probeToken = token;
    this.#probeKeepsRetries = policy !== null && keepsRetries(breaker, policy, this.#runtime.store.now());
  }

  /** How many more jobs `globalConcurrency` lets start. That stays true for as long as `gate` does not change. */
  async #readFreeSlots(): Promise<{ gate: Gate; free: number }> {
    const { gate, running } = await readGateAndRunning(this.#runtime.store, this.#queue);
    this.learn(gate);
    return { gate, free: (this.#definition.globalConcurrency ?? Infinity) - running };
  }

  /** Makes one try at claiming. Returns null if the gate allows no job. */
  async #claimOnce(lease: Lease, request: ClaimRequest, gate: Gate, admission: Admission): Promise<GatedClaim | null> {
    const { store } = this.#runtime;
    const { allowance, breakerOpen, jobAt } = admission;
    if (!allowance && !breakerOpen && !this.limitsRunning)
      return claimWhileClosed(store, lease, this.#withReplayShare(request));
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
      if (claim.jobs.length > 0) this.#noteProbe(lease, probe);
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
    this.#reporting = true;
    while (this.#log.hasNews) {
      const observations = this.#log.beginWrite();
      await this.#change((breaker, now) => afterObservations(breaker, observations, policy, now));
    }
    this.#log.endWrite();
    this.#reporting = false;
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
