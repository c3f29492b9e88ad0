import type { Sent } from '../bridges/bridge.ts';
import { undoPointOf } from '../dlq/undo-point.ts';
import type { QueueDefinition } from '../queues/queue-definition.ts';
import { type Failure, lostLeaseFailure } from './failure.ts';
import { readExtras } from './job-extras.ts';
import {
  type AttemptRecord,
  isReplay,
  isStopped,
  type JobState,
  type LastFailure,
  type Move,
  NO_LEASE,
  nextState,
} from './job-state.ts';
import { type PayloadFacts, readPayloadFacts } from './payload-facts.ts';
import { type RetryPolicy, retryWait, scheduleRetryPolicy } from './retry-policy.ts';
import type { Outcome } from './status.ts';
import { isCrashLoop } from './suspects.ts';
import { nextStatus, type TransitionEvent } from './transitions.ts';

/** When an attempt ran, and what its handler recorded. */
export interface Timing {
  readonly startedAt: number;
  readonly endedAt: number;
  readonly notes: string | null;
  readonly steps?: AttemptRecord['steps'];
}

/**
 * How the run of a claimed job ended. `answeredAt` is the attempt's start time, and is set if the attempt got a 2xx
 * response but did not succeed. The breaker counts that as a healthy receiver.
 */
export type Result =
  | { readonly kind: 'succeeded' | 'aborted'; readonly timing: Timing }
  | { readonly kind: 'lease_lost'; readonly timing: Timing; readonly blame?: number }
  | {
      readonly kind: 'failed';
      readonly timing: Timing;
      readonly failure: Failure;
      readonly retryAfterMs: number | null;
      readonly answeredAt?: number;
    }
  | {
      readonly kind: 'snoozed';
      readonly startedAt?: number;
      readonly until: number;
      readonly state: string | null;
      /** Set if a bridge has sent the job. It then waits for its outcome, and not for another run. */
      readonly sent?: Sent;
      readonly answeredAt?: number;
    }
  | { readonly kind: 'held'; readonly failure: Failure }
  | { readonly kind: 'expired'; readonly at: number }
  | { readonly kind: 'released'; readonly goesFirst?: boolean };

/** A claimed job with its result, and all that is needed to decide its next state. */
export interface Settlement {
  /** The job as it was claimed. */
  readonly claimed: JobState;
  readonly payload: string;
  /** The job's `JobExtras`. */
  readonly extras?: string | null;
  readonly result: Result;
  readonly definition: QueueDefinition;
  /** Whether it is a breaker's probe that has failed, and that uses no retry. */
  readonly isFreeProbe?: boolean;
}

type Draft = ReturnType<typeof nextState>;

/** A scheduled run has its schedule's retries, whatever its queue's are. */
export function retryPolicyOf(definition: QueueDefinition, extras: string | null = null): RetryPolicy {
  const { retries } = readExtras(extras);
  return retries === undefined ? definition.retry : scheduleRetryPolicy(retries);
}

/**
 * Whether a retry is past its TTL. A job that snoozed with a state is in an attempt that began in time, so it may
 * finish.
 */
export function isExpired(job: JobState, policy: RetryPolicy, now: number): boolean {
  if (policy.ttlMs === null || job.firstFailedAt === null || job.snoozeState !== null) return false;
  return !isReplay(job) && now - job.firstFailedAt > policy.ttlMs;
}

/**
 * Decides a job's next state from its result. `job` is its current state, which an operator may have changed since the
 * claim.
 */
export function decideOutcome(job: JobState, settlement: Settlement, random: () => number): Move {
  const move = decideMove(job, settlement, random);
  const { schedule, revision } = readExtras(settlement.extras ?? null);
  if (schedule === undefined && !revision) return move;
  return { ...move, schedule, edited: Boolean(revision), extras: extrasWithFirstStart(job, settlement) };
}

/** Records when a scheduled run began if its first attempt snoozes, so that the snooze does not count as a late start. */
function extrasWithFirstStart(job: JobState, { result, extras = null }: Settlement): string | undefined {
  if (result.kind !== 'snoozed' || job.attempts > 0) return undefined;
  const stored = readExtras(extras);
  if (stored.schedule === undefined || stored.firstStartedAt !== undefined) return undefined;
  return JSON.stringify({ ...stored, firstStartedAt: result.startedAt });
}

function decideMove(job: JobState, settlement: Settlement, random: () => number): Move {
  const { result } = settlement;
  switch (result.kind) {
    case 'succeeded':
      return attemptMove(job, spendAttempt(endLease(job, 'succeed', null), settlement), record(result, null));
    case 'aborted':
      return attemptMove(job, spendAttempt(endLease(job, 'giveUp', null), settlement), record(result, null));
    case 'failed':
      return decideFailure(job, settlement, result, random);
    case 'lease_lost':
      return decideLoss(job, settlement, record(result, null), result.blame ?? 0);
    case 'released':
      return { from: job, to: endLease(job, 'putBack', job.dueAt), goesFirst: result.goesFirst };
    case 'held':
      return { from: job, to: endLease(job, 'putBack', job.dueAt) };
    case 'snoozed': {
      const to = endLease(job, 'putBack', result.until);
      to.snoozeState = result.state ?? job.snoozeState;
      to.losses = 0;
      return { from: job, to, sent: result.sent };
    }
    case 'expired': {
      const to = endLease(job, 'giveUp', null);
      to.reason = 'expired';
      return withLastFailure(job, to, settlement, { at: result.at, code: 'expired', failure: null }, undefined);
    }
  }
}

function decideFailure(
  job: JobState,
  settlement: Settlement,
  result: Result & { kind: 'failed' },
  random: () => number,
): Move {
  const { claimed, definition, extras, isFreeProbe } = settlement;
  const policy = retryPolicyOf(definition, extras);
  const { failure, timing } = result;
  if (isFreeProbe && isReplay(claimed)) {
    // The entry goes on waiting in its bulk replay, which counts it under the cause that it had when it joined.
    return {
      from: job,
      to: spendAttempt(endLease(job, 'putBack', timing.endedAt), settlement, claimed.actor),
      attempt: record(result, failure),
    };
  }
  const used = retriesUsedAfter(settlement);
  const permanent = failure.code === 'permanent';
  let to: Draft;
  let retryAt: number | null = null;
  if (permanent || isReplay(claimed) || (used >= policy.maxRetries && !isFreeProbe)) {
    to = endLease(job, 'giveUp', null);
    to.reason = permanent ? 'permanent' : 'exhausted';
  } else {
    const askedMs =
      result.retryAfterMs === null ? null : Math.min(result.retryAfterMs, policy.longestAskedMs ?? Infinity);
    retryAt = timing.endedAt + (askedMs ?? retryWait(policy, used, random));
    to = endLease(job, 'retry', retryAt);
  }
  const lastFailure = { at: timing.endedAt, code: failure.code, failure };
  const move = withLastFailure(job, spendAttempt(to, settlement), settlement, lastFailure, record(result, failure));
  if (retryAt === null || to.status !== 'discarded') return move;
  // It was discarded during the attempt. An undo gives it the retry that it would have had.
  return { ...move, undoPoint: undoPointOf({ ...to, status: 'retrying', dueAt: retryAt }) };
}

function decideLoss(job: JobState, settlement: Settlement, attempt: AttemptRecord, blame: number): Move {
  const crashLoop = isCrashLoop(job, blame);
  const to = crashLoop ? endLease(job, 'giveUp', null) : endLease(job, 'putBack', job.dueAt);
  to.attempts += 1;
  to.losses += 1;
  if (!crashLoop) return { from: job, to, attempt };
  to.reason = 'crash_loop';
  const failure = lostLeaseFailure(job.queue);
  const lastFailure = { at: attempt.startedAt + attempt.durationMs, code: failure.code, failure };
  return withLastFailure(job, to, settlement, lastFailure, { ...attempt, failure });
}

/** The state after `event`, with the lease given up. */
function endLease(job: JobState, event: TransitionEvent, dueAt: number | null): Draft {
  const status = nextStatus(event, job.status);
  if (status === undefined) throw new Error(`No "${event}" transition from "${job.status}"`);
  const to = nextState(job, status);
  to.token = NO_LEASE;
  to.dueAt = isStopped(status) ? null : dueAt;
  return to;
}

function retriesUsedAfter({ claimed, definition, extras, isFreeProbe }: Settlement): number {
  if (claimed.status !== 'retrying' || isReplay(claimed) || isFreeProbe) return claimed.retriesUsed;
  // After a failed probe, a job is retrying even if its policy has no retries.
  return Math.max(claimed.retriesUsed, Math.min(claimed.retriesUsed + 1, retryPolicyOf(definition, extras).maxRetries));
}

function spendAttempt(to: Draft, settlement: Settlement, nextActor: string | null = null): Draft {
  to.attempts += 1;
  to.retriesUsed = retriesUsedAfter(settlement);
  to.losses = 0;
  to.actor = nextActor;
  to.snoozeState = null;
  return to;
}

function withLastFailure(
  job: JobState,
  to: Draft,
  { definition, payload, extras }: Settlement,
  lastFailure: LastFailure,
  attempt: AttemptRecord | undefined,
): Move {
  to.firstFailedAt ??= lastFailure.at;
  to.lastFailedAt = lastFailure.at;
  const facts = job.status === 'queued' ? readPayloadFacts(payload, definition.searchKeys, extras) : undefined;
  return attemptMove(job, to, attempt, lastFailure, retryPolicyOf(definition, extras).maxRetries, facts);
}

/** Successes and failures get the same fields, because code that reads objects of one shape is much faster. */
function attemptMove(
  from: JobState,
  to: JobState,
  attempt: AttemptRecord | undefined,
  lastFailure?: LastFailure,
  maxRetries?: number,
  facts?: PayloadFacts,
): Move {
  return { from, to, attempt, lastFailure, maxRetries, facts };
}

function record({ kind, timing }: { kind: Outcome; timing: Timing }, failure: Failure | null): AttemptRecord {
  const durationMs = Math.max(0, timing.endedAt - timing.startedAt);
  return { outcome: kind, startedAt: timing.startedAt, durationMs, failure, notes: timing.notes, steps: timing.steps };
}
