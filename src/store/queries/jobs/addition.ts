import type { JobState, Move } from '../../../core/jobs/job-state.ts';
import type { Placement } from '../../../core/jobs/placement.ts';
import type { HeldKey } from './keys.ts';

/** Jobs that are added together, under consecutive ids and at most one key. */
export interface Addition {
  readonly queue: string;
  readonly payloads: readonly string[];
  /** One for each payload. Without it, no job has a group or an order key. */
  readonly placements?: readonly Placement[] | undefined;
  /** Whether the queue has groups, as far as the adding process knows. If it is wrong, a worker moves the jobs. */
  readonly hasGroups?: boolean | undefined;
  readonly priority: number;
  readonly delayMs: number;
  /** The due time, in place of `delayMs`. */
  readonly runAt?: number | undefined;
  readonly key: HeldKey | null;
  /** Set if the one payload takes the place of its key's waiting job. Either all additions of a write have it, or none. */
  readonly replaces?: { readonly setsPriority: boolean } | undefined;
  /** `JobExtras` as JSON. */
  readonly extras: string | null;
  /** One for each payload, in place of `extras`. */
  readonly extrasOfEach?: readonly string[] | undefined;
  /** For work that has already failed elsewhere: the move that records its first attempt. */
  readonly fail?: (job: JobState) => Move;
}

/** One job of an addition. */
export interface NewJob {
  readonly id: number;
  readonly payload: string;
  readonly extras: string | null;
  readonly placement: Placement;
  readonly addition: Addition;
}

/** The result of one addition. */
export interface Added {
  readonly firstId: number;
  readonly duplicate: boolean;
  /** The digest stored with the key. */
  readonly digest: string | null;
}
