import { isReplay, type JobState } from './job-state.ts';

// The rules for finding a job that kills its process. A crash loses every lease in the process, so one lost lease says
// nothing about a job, and it simply runs again. A job that loses a second lease in a row is a suspect. Suspects run in
// groups that get smaller with each further loss, and in the end alone. Only a crash during that last run is blamed on it.

const SUSPECT_LOSSES = 2;

/** No job runs alone before it has lost this many leases in a row. */
export const LOSSES_BEFORE_ALONE = 3;

/** Each lost lease divides the size of a suspect's group by this. */
const NARROWING = 4;

/**
 * What a run adds to its job's blame. If older handlers were still running when it started, one of them may cause the
 * crash, so it takes two such runs in a row to make a dead letter.
 */
export const BLAME = { alone: 2, besideOlderHandlers: 1 } as const;

/** The suspect that a queue would run next. */
export interface Suspect {
  readonly id: number;
  readonly losses: number;
  readonly isSingleReplay: boolean;
  /** Whether it is a replay of a dead letter that is known to kill its process. */
  readonly isKnownToCrash: boolean;
  /** Whether no other suspect of its queue is due. */
  readonly isLast: boolean;
}

/** How a suspect is to be run. */
export interface SuspectPlan {
  /** How many of the queue's suspects may run at once in one process. */
  readonly atOnce: number;
  /** If it runs alone: for how long the process starts nothing else. */
  readonly aloneMs: number | null;
}

export function isSuspect({ losses }: JobState): boolean {
  return losses >= SUSPECT_LOSSES;
}

/** `slots` is how many of the queue's jobs one process runs at once. */
export function planSuspect({ losses, isKnownToCrash, isLast }: Suspect, slots: number, leaseMs: number): SuspectPlan {
  const groupAfter = (count: number): number => slots / NARROWING ** (count - 1);
  let aloneFrom = LOSSES_BEFORE_ALONE;
  while (groupAfter(aloneFrom) >= 2) aloneFrom++;
  const alone = losses >= (isLast || isKnownToCrash ? LOSSES_BEFORE_ALONE : aloneFrom);
  if (!alone) return { atOnce: Math.ceil(groupAfter(losses)), aloneMs: null };
  // A job that crashes late, after other jobs have been let in, is not blamed. It gets twice as long the next time.
  return { atOnce: 1, aloneMs: leaseMs * 2 ** Math.max(0, losses - aloneFrom) };
}

/** Whether the lease that a job has just lost makes it a dead letter. */
export function isCrashLoop(job: JobState, blame: number): boolean {
  const failsAsBefore = isReplay(job) && job.reason === 'crash_loop';
  return failsAsBefore || (job.losses >= LOSSES_BEFORE_ALONE && blame >= BLAME.alone);
}
