import { PRIORITY } from '../../../core/jobs/job-state.ts';
import { isSuspect } from '../../../core/jobs/suspects.ts';
import type { Change } from './change.ts';

/** The lanes of ordinary claims, in the order they are served. */
export const ORDINARY_LANES: readonly number[] = Object.values(PRIORITY);

/** Suspects wait here, where ordinary claims do not look. */
export const SUSPECT_LANE = 9;

/** Where a job waits after a move. */
export function laneOf({ to, goesFirst }: Change): number {
  if (isSuspect(to)) return SUSPECT_LANE;
  // A bulk replay finds the entries that it has let go by their lane.
  return goesFirst && to.priority !== PRIORITY.bulkReplay ? Math.min(to.priority, PRIORITY.high) : to.priority;
}
