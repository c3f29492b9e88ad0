import { isReplay, type JobState } from './job-state.ts';

// The rules for finding a job that kills its process. A crash loses every lease in the process, so one lost lease says
// nothing about a job, and it simply runs again. A job that loses a second lease in a row is a suspect. Suspects run in
// groups that get smaller with each further loss, and in the end alone. Only a crash during that last run is blamed on it.

const SUSPECT_LOSSES = 2;

/** From this many lost leases on, suspects are narrowed down across queues, and may run alone. */
export const LOSSES_BEFORE_ALONE = 3;

/** Suspects run in about this many groups, one after another. */
const GROUPS = 4;

/** With at most this many suspects, each runs alone. Splitting them into groups again would cost another crash. */
const FEW_SUSPECTS = 5;

/** How long the other handlers get to finish, the first time that a suspect is to run alone. */
const SETTLE_DOWN_MS = 2000;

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
}

/** The time limits that apply when a suspect runs alone. */
export interface TimeAlone {
  /** How long the other handlers get to finish first. */
  readonly settleMs: number;
  /** For how long the process then starts nothing else, and a crash is blamed on the suspect. */
  readonly aloneMs: number;
  /** Used in place of `aloneMs` if handlers that started earlier are still running. */
  readonly besideOthersMs: number;
}

export function isSuspect({ losses }: JobState): boolean {
  return losses >= SUSPECT_LOSSES;
}

/** The size of each group when `jobs` suspects are split into groups. */
export function groupSizeOf(jobs: number): number {
  return Math.ceil(jobs / GROUPS);
}

/** `peers` is the number of suspects that have lost as many leases as this one, itself included. */
export function runsAlone({ losses, isKnownToCrash }: Suspect, peers: number): boolean {
  return losses >= LOSSES_BEFORE_ALONE && (isKnownToCrash || peers <= FEW_SUSPECTS);
}

/**
 * The time limits double with each further lost lease, for two reasons. A job that crashes only after a long time is
 * still blamed in the end. And if another handler crashes after a fixed time, that crash cannot fall within the same
 * innocent suspect's run twice in a row.
 */
export function timeAloneOf({ losses }: Suspect, leaseMs: number): TimeAlone {
  const factor = 2 ** Math.max(0, losses - LOSSES_BEFORE_ALONE);
  const settleMs = SETTLE_DOWN_MS * factor;
  return { settleMs, aloneMs: leaseMs * factor, besideOthersMs: settleMs };
}

/** Whether the lease that a job has just lost makes it a dead letter. */
export function isCrashLoop(job: JobState, blame: number): boolean {
  const failsAsBefore = isReplay(job) && job.reason === 'crash_loop';
  return failsAsBefore || (job.losses >= LOSSES_BEFORE_ALONE && blame >= BLAME.alone);
}
