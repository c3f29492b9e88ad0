import { decideOutcome, type Settlement } from '../jobs/decide-outcome.ts';
import type { Failure } from '../jobs/failure.ts';
import { type JobState, type Move, nextState } from '../jobs/job-state.ts';
import { nextStatus } from '../jobs/transitions.ts';
import { isSettling } from './settling.ts';

/** A job with what is needed to end an attempt that a bridge has sent. */
export interface SentJob extends JobState {
  readonly createdAt: number;
  readonly claimedAt: number | null;
  /** Only for a job that has no entry yet. */
  readonly payload: string | null;
  readonly extras: string | null;
}

interface Context extends Pick<Settlement, 'definition'> {
  readonly now: number;
  random(): number;
}

/** Ends the attempt that is settling. */
export function decideSettled(
  job: SentJob,
  outcome: 'succeeded' | 'presumed' | Failure,
  { definition, now, random }: Context,
): Move {
  const notes = outcome === 'presumed' ? '{"presumed":true}' : null;
  const timing = { startedAt: job.claimedAt ?? now, endedAt: now, notes };
  const result =
    typeof outcome === 'string'
      ? ({ kind: 'succeeded', timing } as const)
      : ({ kind: 'failed', timing, failure: outcome, retryAfterMs: null } as const);
  const settlement = { claimed: job, payload: job.payload ?? 'null', extras: job.extras, result, definition };
  return decideOutcome(job, settlement, random);
}

/** Records that a job's message has come back as a dead letter. No worker may hold the job. */
export function decideReturn(job: SentJob, failure: Failure, context: Context): Move {
  if (isSettling(job)) return decideSettled(job, failure, context);
  const { now } = context;
  const attempt = { outcome: 'failed', startedAt: now, durationMs: 0, failure, notes: null } as const;
  const status = nextStatus('returnLate', job.status);
  const to = nextState(job, status ?? job.status);
  to.attempts += 1;
  // Another attempt is already planned. The job keeps its cause, by which a bulk replay counts it.
  if (status === undefined) return { from: job, to, attempt };
  to.lastFailedAt = now;
  if (status === 'pending') to.reason = 'exhausted';
  return { from: job, to, attempt, lastFailure: { at: now, code: failure.code, failure } };
}
