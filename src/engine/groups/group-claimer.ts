import { afterProbeStart, keepsRetries } from '../../core/flow/breaker.ts';
import { type Admission, admissionAt } from '../../core/flow/gate.ts';
import type { GroupPolicy } from '../../core/groups/group-options.ts';
import { groupNameOf } from '../../core/groups/group-state.ts';
import { type Candidate, type ClaimPlan, planClaim, type Room } from '../../core/groups/plan-claim.ts';
import { type Parking, planParking } from '../../core/groups/plan-parking.ts';
import type { Suspect } from '../../core/jobs/suspects.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import type { GatedClaim } from '../../store/queries/flow/gates.ts';
import { type Candidates, findGroupProbes, readCandidates } from '../../store/queries/groups/candidates.ts';
import { claimPlanned, NEVER, UNPARK_COUNT } from '../../store/queries/groups/claim-planned.ts';
import { enterLatest, MOVE_LIMIT } from '../../store/queries/groups/group-lanes.ts';
import { CLAIM_BYTES, type ClaimRequest, type Lease, newLease } from '../../store/queries/jobs/claims.ts';
import { ORDINARY_LANES, SUSPECT_LANE } from '../../store/queries/jobs/lanes.ts';
import { readNextSuspect } from '../../store/queries/jobs/suspects.ts';
import type { Store } from '../../store/store.ts';
import type { GroupBreakers } from './group-breakers.ts';

/** A page has at least this many steps, so that a few groups that have to wait do not hide the others. */
const LEAST_STEPS = 16;

/** A large claim is divided among at most this many busy groups. Each group's jobs are read and written together. */
const MOST_STEPS = 128;

/** The most jobs that one group gets in one claim. */
const LARGEST_STEP = 256;

/** What a claim would do now. */
export interface Decision {
  readonly found: Candidates;
  readonly admission: Admission;
  readonly plan: ClaimPlan;
  readonly parking: Parking;
  /** When it was read, as a `performance.now()`. */
  readonly readAt: number;
  /** Whether a claim would change anything. */
  readonly hasWork: boolean;
  /** When a job that has to wait may start. It is `Infinity` if that depends on a running job or on an operator. */
  readonly nextAt: number;
  /** Like `nextAt`, but only for the jobs that wait for a rate limit. */
  readonly nextAllowedAt: number;
}

/** When a queue's due jobs and its suspects may next start. Each is 0 if that is now. */
export interface Waits extends Pick<Decision, 'nextAllowedAt'> {
  readonly jobs: number;
  readonly suspect: number;
  /** Whether more due jobs have yet to be moved into the group lane, so that the next poll must follow at once. */
  readonly hasMore: boolean;
}

/** Claims the jobs of a queue with groups: it reads the next groups' first jobs, has `core` choose, and takes those. */
export class GroupClaimer {
  readonly #store: Store;
  readonly #definition: QueueDefinition;
  readonly #policy: GroupPolicy;
  readonly #breakers: GroupBreakers | null;
  /** Each process goes round the groups by itself, so that processes seldom want the same jobs. */
  #lastGroup: string | null = null;
  /** Among about how many groups the latest claim was divided. */
  #sharers = 1;

  constructor(store: Store, definition: QueueDefinition, policy: GroupPolicy, breakers: GroupBreakers | null) {
    this.#store = store;
    this.#definition = definition;
    this.#policy = policy;
    this.#breakers = breakers;
  }

  /**
   * Reads page after page until one has something to do, or every group has been seen. That is not many pages, because
   * the groups that must wait for long are parked on the way.
   */
  async decide(request: ClaimRequest, room?: () => Room): Promise<Decision> {
    const { concurrency } = this.#policy;
    const largest = Math.min(LARGEST_STEP, Math.max(LEAST_STEPS, concurrency ?? Infinity));
    const stepSize = Math.min(Math.ceil(request.limit / this.#sharers), largest);
    // One step more than the claim needs shows whether there are further groups.
    const steps = Math.max(LEAST_STEPS, Math.min(Math.ceil(request.limit / stepSize) + 1, MOST_STEPS));
    const countsRunning = concurrency !== null || this.#definition.globalConcurrency !== null;
    const page = { after: this.#lastGroup, steps, stepSize };
    const seen = new Set<string>();
    let [nextAt, nextAllowedAt] = [Infinity, Infinity];
    for (;;) {
      const readAt = performance.now();
      const found = await readCandidates(this.#store, request, page, countsRunning);
      if (found.moved >= MOVE_LIMIT) await enterLatest(this.#store, request.queue);
      const { isStopped, ...decision } = this.#decidePage(request, found, room?.() ?? null);
      nextAt = Math.min(nextAt, decision.nextAt);
      nextAllowedAt = Math.min(nextAllowedAt, decision.nextAllowedAt);
      const { turns, isWholeRound } = found;
      if (
        decision.hasWork ||
        isStopped ||
        isWholeRound ||
        turns.length === 0 ||
        turns.some(({ group }) => seen.has(group))
      )
        return { ...decision, readAt, nextAt, nextAllowedAt };
      for (const { group } of turns) seen.add(group);
      page.after = turns.at(-1)?.group ?? null;
      page.steps = MOST_STEPS;
    }
  }

  async readWaits(queue: string, hasSuspects: boolean): Promise<Waits> {
    const request = { queue, lanes: ORDINARY_LANES, limit: 1 };
    const [jobs, suspects] = await Promise.all([this.decide(request), hasSuspects ? this.#decideSuspect(queue) : null]);
    // A larger claim reads more groups at once and might park none, so the parking that this read needs is done here.
    if (jobs.hasWork && jobs.plan.jobCount === 0) await this.claim(newLease(this.#store, 0), request, jobs);
    const timeOf = ({ hasWork, nextAt, found }: Decision): number => (hasWork || found.moved > 0 ? 0 : nextAt);
    return {
      jobs: timeOf(jobs),
      suspect: suspects ? timeOf(suspects) : 0,
      nextAllowedAt: Math.min(jobs.nextAllowedAt, suspects?.nextAllowedAt ?? Infinity),
      hasMore: jobs.found.moved >= MOVE_LIMIT,
    };
  }

  async nextSuspect(queue: string): Promise<Suspect | null> {
    const [first] = (await this.#decideSuspect(queue)).plan.shares.flatMap(({ jobs }) => jobs);
    return first ? readNextSuspect(this.#store, queue, first[0]) : null;
  }

  /** Carries a decision out. */
  async claim(lease: Lease, request: ClaimRequest, decision: Decision): Promise<GatedClaim> {
    const store = this.#store;
    const { breaker: policy, retry, globalConcurrency } = this.#definition;
    const { found, admission, plan, parking, readAt } = decision;
    const now = store.now();
    const served = plan.shares.filter(({ jobs }) => jobs.length > 0);
    const idOf = await this.#chooseProbes(request, decision);
    const ids: number[] = [];
    for (const { jobs } of served) for (const job of jobs) ids.push(idOf.get(job) ?? job[0]);
    const allowances = served.flatMap(({ group, admission: own }) =>
      own.allowance ? { ...own.allowance, group } : [],
    );
    const probes = served.flatMap(({ group, state, probe }) =>
      policy && probe
        ? { group, id: idOf.get(probe) ?? probe[0], breaker: afterProbeStart(state.breaker, policy, now) }
        : [],
    );
    const probe = policy && plan.probe && afterProbeStart(found.gate.breaker, policy, now);
    const hasLimit = Boolean(this.#policy.concurrency ?? globalConcurrency ?? admission.allowance);
    const claim = await claimPlanned(store, lease, request, {
      ...parking,
      // In the order of the table, so that each page of it is visited once.
      ids: ids.sort((a, b) => a - b),
      lastGroup: plan.lastGroup,
      isExclusive: hasLimit || admission.breakerOpen || allowances.length + probes.length > 0 || hasAny(parking),
      queueCharge: { gate: found.gate, allowance: admission.allowance, probe, ttlMs: retry.ttlMs },
      allowances,
      probes,
    });
    if (claim.outdated) return claim;

    this.#lastGroup = plan.lastGroup ?? this.#lastGroup;
    const most = served.reduce((count, { jobs }) => Math.max(count, jobs.length), 0);
    // If this claim did not reach every group, the next one is divided among more of them.
    if (most > 0) this.#sharers = Math.min(Math.round(plan.jobCount / most) * (found.isWholeRound ? 1 : 2), MOST_STEPS);
    if (policy && this.#breakers) {
      for (const { group, state } of served) this.#breakers.learn(group, state.breaker, readAt);
      const probeOf = new Map(probes.map((each) => [each.group, each]));
      for (const job of probes.length > 0 ? claim.jobs : []) {
        const own = probeOf.get(groupNameOf(job));
        if (own?.id === job.id) this.#breakers.markProbe(job, keepsRetries(own.breaker, policy, now));
      }
    }
    return claim;
  }

  #decideSuspect(queue: string): Promise<Decision> {
    return this.decide({ queue, lanes: [SUSPECT_LANE], limit: 1 });
  }

  #decidePage(
    request: ClaimRequest,
    found: Candidates,
    room: Room | null,
  ): Omit<Decision, 'readAt'> & { isStopped: boolean } {
    const now = this.#store.now();
    const { breaker, globalConcurrency } = this.#definition;
    const admission = admissionAt(this.#definition, found.gate, now);
    const { allowance, breakerOpen, jobAt, replayAt } = admission;
    const running = globalConcurrency === null ? 0 : [...found.running.values()].reduce((sum, count) => sum + count, 0);
    const allowed = Math.min(allowance?.count ?? Infinity, (globalConcurrency ?? Infinity) - running);
    const limit = found.isOpen ? Math.min(request.limit, allowed) : 0;
    const passes = !breakerOpen ? 'all' : jobAt <= now ? 'probe' : 'none';
    const plan = planClaim({
      ...found,
      turns: withinUnparked(found),
      now,
      policy: this.#policy,
      breaker,
      replayShare: request.replayShare ?? 0,
      limit,
      maxBytes: request.maxBytes ?? CLAIM_BYTES,
      passes,
      room,
    });
    const isStopped = limit <= 0 || passes === 'none' || (room !== null && room.free + room.ahead <= 0);
    const parking = planParking(plan, isStopped || request.lanes.includes(SUSPECT_LANE) ? null : found, now);

    const after = (time: number): number => (time > now && time < NEVER ? time : Infinity);
    const readyAt = isStopped ? Infinity : after(found.parked[0]?.readyAt ?? 0);
    let nextAt = Math.min(after(jobAt), after(replayAt), readyAt);
    let nextAllowedAt = Math.min(after(replayAt), this.#policy.rateLimit ? readyAt : Infinity);
    for (const { state, admission: own } of plan.shares) {
      if (state.paused) continue;
      nextAt = Math.min(nextAt, after(own.jobAt), after(own.replayAt));
      nextAllowedAt = Math.min(nextAllowedAt, after(own.replayAt));
    }
    const hasWork = plan.jobCount > 0 || hasAny(parking);
    return { found, admission, plan, parking, hasWork, isStopped, nextAt, nextAllowedAt };
  }

  /** A plan takes a group's first job as a probe. This finds the better job to send in place of each. */
  async #chooseProbes({ queue }: ClaimRequest, { plan, found }: Decision): Promise<Map<Candidate, number>> {
    const wanted = plan.shares.flatMap(({ group, state, probe, jobs }) => {
      const job = probe ?? (plan.probe?.[1] === group ? plan.probe : null);
      if (!job || jobs.length > 1 || found.urgent.includes(job) || found.replays.includes(job)) return [];
      return { group, job, probes: (probe ? state : found.gate).breaker.probes };
    });
    const chosen = wanted.length > 0 ? await findGroupProbes(this.#store, queue, wanted) : null;
    return new Map(wanted.map(({ group, job }) => [job, chosen?.get(group) ?? job[0]]));
  }
}

function hasAny({ deferred, toUnpark, readyTimes }: Parking): boolean {
  return deferred.length + toUnpark.length + readyTimes.length > 0;
}

/** A group with parked jobs gets no more jobs in a turn than it unparks, because the parked ones may come first. */
function withinUnparked({ turns, states }: Candidates): Candidates['turns'] {
  if (states.size === 0) return turns;
  return turns.map((turn) =>
    (states.get(turn.group)?.readyAt ?? null) === null ? turn : { ...turn, jobs: turn.jobs.slice(0, UNPARK_COUNT) },
  );
}
