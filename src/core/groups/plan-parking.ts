import type { Admission } from '../flow/gate.ts';
import type { Candidate, ClaimPlan, Turn } from './plan-claim.ts';

// A claim finds the next groups by going through the waiting jobs, so each group that has to wait costs it one step.
// While there are few groups that is cheap, and no job is moved. When there are more than one claim reads, the jobs of
// held groups are parked where claims do not look. They are unparked, a few at a time, when their group is ready.

/** A probe ends at an unknown time, so its group is looked at again after this. */
const PROBE_WAIT_MS = 1000;

/** Which jobs a claim moves out of the way of others, and which it brings back. */
export interface Parking {
  /** The replays of held groups. They wait with their group from now on, so that other groups' replays go on. */
  readonly deferred: readonly number[];
  readonly toPark: readonly string[];
  readonly toUnpark: readonly string[];
  /** The new times at which groups with parked jobs are ready. */
  readonly readyTimes: readonly { readonly group: string; readonly at: number }[];
}

interface Seen {
  readonly urgent: readonly Candidate[];
  readonly replays: readonly Candidate[];
  readonly turns: readonly Turn[];
  readonly isWholeRound: boolean;
  readonly parked: readonly { readonly name: string; readonly readyAt: number }[];
}

/** Decides what goes with a plan. With no `seen`, nothing is moved. */
export function planParking({ shares }: ClaimPlan, seen: Seen | null, now: number): Parking {
  if (!seen) return { deferred: [], toPark: [], toUnpark: [], readyTimes: [] };
  const held = new Set(shares.filter(({ isHeld, jobs }) => isHeld && jobs.length === 0).map(({ group }) => group));
  const deferred = [...seen.urgent, ...seen.replays].filter(([, group]) => held.has(group)).map(([id]) => id);
  const toPark =
    seen.isWholeRound || held.size === 0 ? [] : seen.turns.map(({ group }) => group).filter((group) => held.has(group));
  const parks = new Set(toPark);
  const readyTimes = shares.flatMap(({ group, state, admission, startAt, jobs }) => {
    const at = state.paused || startAt < Infinity ? startAt : Math.max(state.breaker.probeAt, now + PROBE_WAIT_MS);
    if (parks.has(group)) return { group, at };
    if (state.readyAt === null) return [];
    if (jobs.length > 0) return { group, at: afterTurn(admission, jobs.length, now) };
    return at > now && state.readyAt <= now ? { group, at } : [];
  });
  const retimed = new Set(readyTimes.filter(({ at }) => at > now).map(({ group }) => group));
  const toUnpark = seen.parked
    .filter(({ name, readyAt }) => readyAt <= now && !retimed.has(name))
    .map(({ name }) => name);
  const unparks = new Set(toUnpark);
  return { deferred, toPark, toUnpark, readyTimes: readyTimes.filter(({ group }) => !unparks.has(group)) };
}

/** When a group may go on after it has started `count` jobs. */
function afterTurn({ allowance, breakerOpen }: Admission, count: number, now: number): number {
  if (breakerOpen) return now + PROBE_WAIT_MS;
  return allowance ? Math.ceil(allowance.from + allowance.intervalMs * count) : now;
}
