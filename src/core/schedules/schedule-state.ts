import { nextTick } from './cron.ts';
import type { ScheduleTerms } from './schedule-terms.ts';

export const SCHEDULE_STATUSES = ['active', 'paused', 'suspended'] as const;

/** Where a schedule was defined. Only one from the API can be changed there. */
export const SCHEDULE_SOURCES = ['file', 'code', 'api'] as const;

/** `catch_up` is the one run for several ticks that were missed. */
export const RUN_TRIGGERS = ['tick', 'catch_up', 'manual'] as const;

/** What the rules need to know about a schedule. */
export interface ScheduleState extends ScheduleTerms {
  readonly name: string;
  /** Rises with every write, so that a decision on an older state cannot be applied. */
  readonly version: number;
  readonly source: (typeof SCHEDULE_SOURCES)[number];
  /**
   * Whether the schedule has been removed. Its row is kept, because a run may be unfinished or a file may declare it
   * again.
   */
  readonly retired: boolean;
  readonly status: (typeof SCHEDULE_STATUSES)[number];
  /** Null unless it is active. */
  readonly nextAt: number | null;
  /** Failed runs in a row. */
  readonly failures: number;
  /** Whether a run has failed since the last success. Resuming does not clear it. */
  readonly failedSinceSuccess: boolean;
  /** Ticks skipped since the last run began. */
  readonly skips: number;
  /** The number of the latest line of its history. */
  readonly runs: number;
  /** The job of the run that was most recently allowed to start. No other run may start until that job has finished. */
  readonly currentJobId: number | null;
  /**
   * The queue of the current job while it is unfinished, and otherwise null. The schedule's own queue may have changed
   * since.
   */
  readonly unfinishedQueue: string | null;
}

/**
 * Applies new options to a schedule. It keeps its status, and also its next tick unless the cron or the time zone has
 * changed.
 */
export function withTerms(
  from: ScheduleState | undefined,
  given: Pick<ScheduleState, 'name' | 'source'> & ScheduleTerms,
  now: number,
): ScheduleState {
  const fresh = { status: 'active', failures: 0, failedSinceSuccess: false, skips: 0 } as const;
  // Two different configuration files may use one database. A schedule that one of them removed keeps its state,
  // because the other may declare it again.
  const kept = from && (!from.retired || from.source === 'file') ? {} : fresh;
  const to = {
    version: 0,
    runs: 0,
    currentJobId: null,
    unfinishedQueue: null,
    ...fresh,
    ...from,
    ...kept,
    ...given,
    retired: false,
  };
  const sameTimes = from && !from.retired && from.cron === to.cron && from.timezone === to.timezone;
  return { ...to, nextAt: sameTimes ? from.nextAt : to.status === 'active' ? nextTick(to, now) : null };
}

export function paused(from: ScheduleState): ScheduleState {
  return { ...from, status: 'paused', nextAt: null };
}

/** Resumes a schedule. It does not run for the ticks that passed while it was paused or suspended. */
export function resumed(from: ScheduleState, now: number): ScheduleState {
  return from.status === 'active' ? from : { ...from, status: 'active', failures: 0, nextAt: nextTick(from, now) };
}

export function withRun(from: ScheduleState, jobId: number): ScheduleState {
  return { ...from, runs: from.runs + 1, skips: 0, currentJobId: jobId, unfinishedQueue: from.queue };
}
