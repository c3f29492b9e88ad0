import { isClear } from '../flow/breaker.ts';
import type { BreakerPolicy } from '../flow/breaker-policy.ts';
import { type Admission, admissionAt } from '../flow/gate.ts';
import { PRIORITY } from '../jobs/job-state.ts';
import type { GroupPolicy } from './group-options.ts';
import { type GroupState, UNREMARKABLE } from './group-state.ts';

/** A group that must wait for longer than this is held. Its jobs are then moved out of the way of other groups. */
const LONG_WAIT_MS = 1000;

/** A due job that a claim could take. */
export type Candidate = readonly [id: number, group: string, size: number, priority: number];

/** The first due jobs of one group, in the order that they are to run. */
export interface Turn {
  readonly group: string;
  readonly jobs: readonly Candidate[];
}

/** The free slots of the process that claims, and what each group has there already. */
export interface Room {
  /** The slots that no claimed job runs in or waits for. */
  readonly free: number;
  /** This many slots are only for groups that have no job in the process. */
  readonly reserved: number;
  /** How many jobs may be claimed in advance, beyond the free slots. */
  readonly ahead: number;
  /** How many of a group's jobs the process has claimed and not finished. */
  loadOf(group: string): number;
  /** How many more of a group's jobs may be claimed in advance. */
  aheadOf(group: string): number;
}

/** All that decides one claim on a queue with groups. */
export interface Situation {
  readonly now: number;
  readonly policy: GroupPolicy;
  readonly breaker: BreakerPolicy | null;
  /** The jobs that do not wait for their group's turn: single replays, or suspects. */
  readonly urgent: readonly Candidate[];
  /** The entries that bulk replays have released. The first `replayShare` of them do not wait for a turn either. */
  readonly replays: readonly Candidate[];
  readonly replayShare: number;
  readonly turns: readonly Turn[];
  readonly states: ReadonlyMap<string, GroupState>;
  /** Each group's leased jobs, in all processes. */
  readonly running: ReadonlyMap<string, number>;
  readonly limit: number;
  readonly maxBytes: number;
  /** What the queue's own breaker lets through besides single replays. */
  readonly passes: 'all' | 'probe' | 'none';
  /** Null for a caller that starts every job that it claims at once. */
  readonly room: Room | null;
}

/** One group's part of a claim. */
export interface Share {
  readonly group: string;
  readonly state: GroupState;
  readonly admission: Admission;
  /** When the group may next start a job, apart from its concurrency. */
  readonly startAt: number;
  /** Whether that is a long way off, or its breaker is open. */
  readonly isHeld: boolean;
  readonly jobs: Candidate[];
  /** The job that is the probe of the group's breaker. */
  probe: Candidate | null;
  /** How many more jobs the group's own limits allow. */
  allowed: number;
  load: number;
  claimedAhead: number;
}

export interface ClaimPlan {
  /** Every group that had a candidate, also if it gets no job. */
  readonly shares: readonly Share[];
  readonly jobCount: number;
  /** The job that is the probe of the queue's breaker. */
  readonly probe: Candidate | null;
  /** The next claim begins with the group after this one. Null if it begins where this one did. */
  readonly lastGroup: string | null;
}

const UNLIMITED: Admission = { allowance: null, breakerOpen: false, replayAt: 0, jobAt: 0 };

/** Decides which of the candidates a claim takes. */
export function planClaim(situation: Situation): ClaimPlan {
  const { urgent, replays, replayShare, turns, passes } = situation;
  const planner = new Planner(situation);
  for (const job of urgent) planner.take(job);
  const unshared: Candidate[] = [];
  for (const job of replays) if (planner.replayCount >= replayShare || !planner.take(job)) unshared.push(job);
  const lastGroup = passes === 'probe' ? planner.takeProbe(turns) : planner.takeTurns(turns);
  for (const job of unshared) planner.take(job);
  return { shares: [...planner.shares.values()], jobCount: planner.jobCount, probe: planner.probe, lastGroup };
}

class Planner {
  readonly shares = new Map<string, Share>();
  jobCount = 0;
  replayCount = 0;
  probe: Candidate | null = null;
  readonly #situation: Situation;
  #bytes = 0;
  #free: number;
  #ahead: number;

  constructor(situation: Situation) {
    this.#situation = situation;
    this.#free = situation.room?.free ?? Infinity;
    this.#ahead = situation.room?.ahead ?? 0;
  }

  /** Adds the job to the claim if every limit allows it. */
  take(job: Candidate, share: Share = this.#shareOf(job[1])): boolean {
    const { limit, maxBytes, passes, now } = this.#situation;
    const [, , size, priority] = job;
    if (share.allowed <= 0 || this.jobCount >= limit) return false;
    if (this.jobCount > 0 && this.#bytes + size > maxBytes) return false;
    const passesBreakers = priority === PRIORITY.singleReplay;
    if (!passesBreakers && (passes === 'none' || this.probe || share.probe || share.startAt > now)) return false;
    if (!this.#takeSlot(share)) return false;
    if (!passesBreakers && passes === 'probe') this.probe = job;
    if (!passesBreakers && share.admission.breakerOpen) share.probe = job;
    if (priority === PRIORITY.bulkReplay) this.replayCount++;
    share.jobs.push(job);
    share.allowed--;
    share.load++;
    this.#bytes += size;
    this.jobCount++;
    return true;
  }

  /** Gives each next job to a group with the fewest jobs in this process. Returns the last group that had its turn. */
  takeTurns(turns: readonly Turn[]): string | null {
    const all = turns.map(({ group, jobs }) => ({ share: this.#shareOf(group), jobs, next: 0 }));
    let wanting = all;
    while (wanting.length > 0) {
      const least = wanting.reduce((fewest, { share }) => Math.min(fewest, share.load), Infinity);
      wanting = wanting.filter((turn) => {
        if (turn.share.load > least) return true;
        return this.take(turn.jobs[turn.next] as Candidate, turn.share) && ++turn.next < turn.jobs.length;
      });
    }
    // A group that could have run, and has no job in this process, keeps its place for the next claim.
    const { now } = this.#situation;
    const missed = all.findIndex(({ share }) => share.load === 0 && share.allowed > 0 && share.startAt <= now);
    return (missed === -1 ? turns.at(-1) : turns[missed - 1])?.group ?? null;
  }

  /** Takes the queue's probe from the next group, passing over groups that are known to fail if there are others. */
  takeProbe(turns: readonly Turn[]): string | null {
    const rank = ({ group }: Turn): number => (isClear(this.#shareOf(group).state.breaker) ? 0 : 1);
    const probed = turns.toSorted((a, b) => rank(a) - rank(b)).find(({ jobs }) => this.take(jobs[0] as Candidate));
    return (probed ?? turns.at(-1))?.group ?? null;
  }

  #takeSlot(share: Share): boolean {
    const { room } = this.#situation;
    if (this.#free > (share.load === 0 ? 0 : (room?.reserved ?? 0))) {
      this.#free--;
      return true;
    }
    // Jobs that were claimed in advance could later start all at once, which a rate limit does not allow.
    const isPaced = share.admission.allowance !== null || share.admission.breakerOpen;
    if (!room || isPaced || this.#ahead <= 0 || share.claimedAhead >= room.aheadOf(share.group)) return false;
    this.#ahead--;
    share.claimedAhead++;
    return true;
  }

  #shareOf(group: string): Share {
    const known = this.shares.get(group);
    if (known) return known;
    const { policy, breaker, states, running, room, now } = this.#situation;
    const { rateLimit, concurrency } = policy;
    const state = states.get(group) ?? UNREMARKABLE;
    const admission =
      state === UNREMARKABLE && !rateLimit ? UNLIMITED : admissionAt({ rateLimit, breaker }, state, now);
    const slots = concurrency === null ? Infinity : concurrency - (running.get(group) ?? 0);
    const startAt = state.paused ? Infinity : admission.jobAt;
    const share: Share = {
      group,
      state,
      admission,
      startAt,
      isHeld: startAt > now + LONG_WAIT_MS || (admission.breakerOpen && startAt > now),
      jobs: [],
      probe: null,
      allowed: state.paused ? 0 : Math.min(slots, admission.allowance?.count ?? Infinity),
      load: room?.loadOf(group) ?? 0,
      claimedAhead: 0,
    };
    this.shares.set(group, share);
    return share;
  }
}
