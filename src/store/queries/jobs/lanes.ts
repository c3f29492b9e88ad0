import { PRIORITY } from '../../../core/jobs/job-state.ts';
import { isSuspect } from '../../../core/jobs/suspects.ts';
import type { Change } from './change.ts';

/**
 * A lane is a part of a queue in which jobs wait in order of due time. There is one for each priority, and ordinary
 * claims read them in this order.
 */
export const ORDINARY_LANES: readonly number[] = Object.values(PRIORITY);

/** The lane for jobs that may have crashed their worker. Ordinary claims do not read it. */
export const SUSPECT_LANE = 9;

/** The lane in which a job waits after a move. */
export function laneOf({ to, goesFirst }: Change): number {
  if (isSuspect(to)) return SUSPECT_LANE;
  // An entry of a bulk replay never moves to a faster lane, because the replay finds its released entries by their
  // lane.
  return goesFirst && to.priority !== PRIORITY.bulkReplay ? Math.min(to.priority, PRIORITY.high) : to.priority;
}
