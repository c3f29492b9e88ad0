import { isSettling } from '../bridges/settling.ts';
import { isReplay, type JobState, nextState, type UndoPoint } from '../jobs/job-state.ts';

/** What is stored about a discarded entry for its undo. */
export interface UndoRecord {
  /** The state to go back to when the discard is undone, as JSON. If it is null, an undo makes the entry a dead letter. */
  readonly undoPoint: string | null;
  /** JSON left by its last `Snooze`. */
  readonly keptState: string | null;
}

/** The state that an undo of a discard must restore. It is undefined if the job had no further attempt scheduled. */
export function undoPointOf(job: JobState): UndoPoint | undefined {
  const { status, priority, retriesUsed, losses, actor } = job;
  if (status !== 'queued' && status !== 'retrying' && status !== 'replaying') return undefined;
  // Nothing watches for the outcome of an attempt that was discarded while it was settling.
  if (isSettling(job)) return undefined;
  // After an undo, an entry of a bulk replay waits to be released again, so that the replay's rate and pause still
  // apply.
  const dueAt = status === 'retrying' && isReplay(job) ? null : job.dueAt;
  return { status, dueAt, priority, retriesUsed, losses, actor, snoozed: job.snoozeState !== null };
}

/** The state that an undo gives a discarded job. An attempt that the discard aborted costs it no retry. */
export function stateAfterUndo(job: JobState, { undoPoint, keptState = null }: Partial<UndoRecord>): JobState {
  if (!undoPoint) return nextState(job, 'pending');
  const { snoozed, ...point }: UndoPoint = JSON.parse(undoPoint);
  const to = { ...nextState(job, point.status), ...point, snoozeState: snoozed ? keptState : null };
  // A job that never failed is no longer a DLQ entry after the undo, so its snooze state must be stored with the job.
  return point.status === 'queued' ? { ...to, firstFailedAt: null, snoozeState: keptState } : to;
}
