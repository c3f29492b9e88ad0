import { type Breaker, HEALTHY, isClear, RAMP_MS } from '../flow/breaker.ts';
import type { GateState } from '../flow/gate.ts';
import type { Placement } from '../jobs/placement.ts';

/** Jobs with no group form one group, which has this name. A job cannot be given it, because it is empty. */
export const UNGROUPED = '';

export function groupNameOf({ group }: Placement): string {
  return group ?? UNGROUPED;
}

/** What every process knows about one group. It is stored only while it differs from `UNREMARKABLE`. */
export interface GroupState extends GateState {
  readonly paused: boolean;
  /** When the group's parked jobs may run. Null if it has none. */
  readonly readyAt: number | null;
}

export const UNREMARKABLE: GroupState = {
  paused: false,
  nextAllowedAt: 0,
  breaker: HEALTHY,
  probing: false,
  readyAt: null,
};

/** A group's failures are forgotten when it has had no attempt for this long. */
const FAILURE_MEMORY_MS = 86_400_000;

/** The time from which a group's breaker need not be stored. */
export function breakerExpiryOf(breaker: Breaker, now: number): number {
  return isClear(breaker) ? now + RAMP_MS : Math.max(now, breaker.probeAt) + FAILURE_MEMORY_MS;
}
