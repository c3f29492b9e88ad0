import type { Failure } from '../jobs/failure.ts';
import { isReplay, type Move } from '../jobs/job-state.ts';
import type { Notice } from '../notifications/notice.ts';
import { runFailed, scheduleRecovered, scheduleSkipping, scheduleSuspended } from '../notifications/notices.ts';
import type { ScheduleState } from './schedule-state.ts';

// What a skipped tick or a finished run changes in its schedule, and which notifications it causes.

/** A notification is sent when this many ticks in a row have been skipped. */
const SKIPS_TO_NOTIFY = 3;

/** A run that has ended. Its notices name its own queue, which may not be the schedule's any more. */
export interface EndedRun {
  readonly jobId: number;
  readonly queue: string;
  readonly attempts: number;
  readonly failure: Failure | null;
}

/** A schedule's next state, and the notifications to send about the change. */
interface ScheduleStep {
  readonly to: ScheduleState;
  readonly notices: readonly Notice[];
}

/** Records a tick that is skipped because a run is unfinished. Skips in a row share one line of the history. */
export function withSkip(from: ScheduleState): ScheduleStep {
  const to = { ...from, runs: from.runs + (from.skips === 0 ? 1 : 0), skips: from.skips + 1 };
  return {
    to,
    notices: to.skips === SKIPS_TO_NOTIFY ? [scheduleSkipping({ ...to, queue: to.unfinishedQueue ?? to.queue })] : [],
  };
}

/**
 * Whether a job change ends a scheduled run, and how. A failed replay does not count, because the run has already
 * failed once.
 */
export function endOfRun({ from, to, lastFailure }: Move): 'succeeded' | 'failed' | null {
  if (to?.status === 'succeeded' || to?.status === 'resolved') return 'succeeded';
  return lastFailure && to?.status === 'pending' && from.status !== 'pending' && !isReplay(from) ? 'failed' : null;
}

export function afterSuccess(from: ScheduleState, { jobId, queue }: EndedRun): ScheduleStep {
  const notices = from.failedSinceSuccess ? [scheduleRecovered({ ...from, queue }, jobId)] : [];
  return { to: { ...from, failures: 0, failedSinceSuccess: false }, notices };
}

export function afterFailure(from: ScheduleState, run: EndedRun): ScheduleStep {
  const failed = { ...from, failures: from.failures + 1, failedSinceSuccess: true };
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
