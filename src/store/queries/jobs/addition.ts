import type { JobState, Move } from '../../../core/jobs/job-state.ts';
import type { Placement } from '../../../core/jobs/placement.ts';
import type { HeldKey } from './keys.ts';

/** Jobs that are added together, under consecutive ids and at most one key. */
export interface Addition {
  readonly queue: string;
  readonly payloads: readonly string[];
  /** One for each payload. Without it, no job has a group or an order key. */
  readonly placements?: readonly Placement[] | undefined;
  readonly priority: number;
  readonly delayMs: number;
  readonly key: HeldKey | null;
  /** `JobExtras` as JSON. */
  readonly extras: string | null;
  /** For work that has already failed elsewhere: the move that records its first attempt. */
  readonly fail?: (job: JobState) => Move;
}

/** One job of an addition. */
export interface NewJob {
  readonly id: number;
  readonly payload: string;
  readonly placement: Placement;
  readonly addition: Addition;
}
