import type { Failure } from '../jobs/failure.ts';
import { isReplay, type Move } from '../jobs/job-state.ts';
import type { Notice } from '../notifications/notice.ts';
import { runFailed, scheduleRecovered, scheduleSkipping, scheduleSuspended } from '../notifications/notices.ts';
import { nextTick } from './cron.ts';
import type { ScheduleTerms } from './schedule-terms.ts';

export const SCHEDULE_STATUSES = ['active', 'paused', 'suspended'] as const;

/** Where a schedule was defined. Only one from the API can be changed there. */
export const SCHEDULE_SOURCES = ['file', 'code', 'api'] as const;

/** `catch_up` is the one run for several ticks that were missed. */
export const RUN_TRIGGERS = ['tick', 'catch_up', 'manual'] as const;

/** Ticks skipped in a row at which the channels are told. */
const SKIPS_TO_TELL = 3;

/** What the rules need to know about a schedule. */
export interface ScheduleState extends ScheduleTerms {
  readonly name: string;
  /** Rises with every write, so that a decision on an older state cannot be applied. */
  readonly version: number;
  readonly source: (typeof SCHEDULE_SOURCES)[number];
  /** Removed. Its row stays, as a run may be unfinished and a file may declare it again. */
  readonly retired: boolean;
  readonly status: (typeof SCHEDULE_STATUSES)[number];
  /** Null unless it is active. */
  readonly nextAt: number | null;
  /** Failed runs in a row. */
  readonly failures: number;
  /** Whether a run has failed since the last success. Resuming does not clear it. */
  readonly ailing: boolean;
  /** Ticks skipped since the last run began. */
  readonly skips: number;
  /** The number of the latest line of its history. */
  readonly runs: number;
  /** The run whose turn it last was. */
  readonly holder: number | null;
  /** The queue of that run, while it is unfinished. The schedule's own queue may have been changed since. */
  readonly busyIn: string | null;
}

/** A run that has ended. Its notices name its own queue, which may not be the schedule's any more. */
export interface EndedRun {
  readonly jobId: number;
  readonly queue: string;
  readonly attempts: number;
  readonly failure: Failure | null;
}

/** A schedule's next state, and what to tell of it. */
interface ScheduleStep {
  readonly to: ScheduleState;
  readonly notices: readonly Notice[];
}

/** A schedule under new terms. Its status stands, and so does its next tick unless its times have changed. */
export function withTerms(
  from: ScheduleState | undefined,
  given: Pick<ScheduleState, 'name' | 'source'> & ScheduleTerms,
  now: number,
): ScheduleState {
  const fresh = { status: 'active', failures: 0, ailing: false, skips: 0 } as const;
  // A file that dropped a schedule may be one of two on this database, so its state is kept for its return.
  const kept = from && (!from.retired || from.source === 'file') ? {} : fresh;
  const to = { version: 0, runs: 0, holder: null, busyIn: null, ...fresh, ...from, ...kept, ...given, retired: false };
  const sameTimes = from && !from.retired && from.cron === to.cron && from.timezone === to.timezone;
  return { ...to, nextAt: sameTimes ? from.nextAt : to.status === 'active' ? nextTick(to, now) : null };
}

export function paused(from: ScheduleState): ScheduleState {
  return { ...from, status: 'paused', nextAt: null };
}

/** The ticks that passed meanwhile are not made up. */
export function resumed(from: ScheduleState, now: number): ScheduleState {
  return from.status === 'active' ? from : { ...from, status: 'active', failures: 0, nextAt: nextTick(from, now) };
}

export function withRun(from: ScheduleState, jobId: number): ScheduleState {
  return { ...from, runs: from.runs + 1, skips: 0, holder: jobId, busyIn: from.queue };
}

/** A tick that finds a run unfinished. Skips in a row share one line of the history. */
export function withSkip(from: ScheduleState): ScheduleStep {
  const to = { ...from, runs: from.runs + (from.skips === 0 ? 1 : 0), skips: from.skips + 1 };
  return { to, notices: to.skips === SKIPS_TO_TELL ? [scheduleSkipping({ ...to, queue: to.busyIn ?? to.queue })] : [] };
}

/** How a move ends a run, if it does. A replay that fails is an operator's to see, and is not another failed run. */
export function endOfRun({ from, to, lastFailure }: Move): 'succeeded' | 'failed' | null {
  if (to?.status === 'succeeded' || to?.status === 'resolved') return 'succeeded';
  return lastFailure && to?.status === 'pending' && from.status !== 'pending' && !isReplay(from) ? 'failed' : null;
}

export function afterSuccess(from: ScheduleState, { jobId, queue }: EndedRun): ScheduleStep {
  const notices = from.ailing ? [scheduleRecovered({ ...from, queue }, jobId)] : [];
  return { to: { ...from, failures: 0, ailing: false }, notices };
}

export function afterFailure(from: ScheduleState, run: EndedRun): ScheduleStep {
  const failed = { ...from, failures: from.failures + 1, ailing: true };
  const suspends =
    !from.retired && from.status === 'active' && from.suspendAfter > 0 && failed.failures >= from.suspendAfter;
  const to = suspends ? ({ ...failed, status: 'suspended', nextAt: null } as const) : failed;
  const about = { ...to, queue: run.queue };
  return { to, notices: [runFailed(about, run), ...(suspends ? [scheduleSuspended(about, run.failure)] : [])] };
}

/** A run of a deleted schedule changes nothing in one that has taken its name. Its failure is still notified. */
export function afterRunOfDeleted(from: ScheduleState, run: EndedRun, outcome: 'succeeded' | 'failed'): ScheduleStep {
  const notices = outcome === 'failed' ? [runFailed({ ...from, queue: run.queue, retired: true }, run)] : [];
  return { to: from, notices };
}
