import { type JobState, PRIORITY } from '../../core/job-state.ts';

/** The lanes of ordinary claims, in the order they are served. */
export const ORDINARY_LANES: readonly number[] = Object.values(PRIORITY);

/** Jobs that have lost a lease wait here, and are claimed one at a time. */
export const SUSPECT_LANE = 9;

export function laneOf(job: JobState): number {
  return job.losses > 0 ? SUSPECT_LANE : job.priority;
}
