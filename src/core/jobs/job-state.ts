import type { Sent } from '../bridges/bridge.ts';
import type { Failure } from './failure.ts';
import type { AttemptNotes } from './job-view.ts';
import type { PayloadFacts } from './payload-facts.ts';
import { NO_PLACEMENT, type Placement } from './placement.ts';
import type { ErrorCode, Outcome, Reason, StoredStatus } from './status.ts';
import type { UNDO_TARGETS } from './transitions.ts';

/** Due jobs with a lower number are claimed first. A single replay is first, because an operator is waiting for it. */
export const PRIORITY = { singleReplay: -1, high: 0, normal: 1, low: 2, bulkReplay: 3 } as const;

/** The `token` of a job that nobody holds. */
export const NO_LEASE = 0;

/** What the rules need to know about a job. */
export interface JobState extends Placement {
  readonly id: number;
  readonly queue: string;
  readonly status: StoredStatus;
  /** Rises with every move, so that a move decided on an older state cannot be applied. */
  readonly version: number;
  readonly attempts: number;
  readonly retriesUsed: number;
  readonly firstFailedAt: number | null;
  readonly lastFailedAt: number | null;
  readonly reason: Reason | null;
  /**
   * The stored cause. A move does not set it: the store chooses the cause of a new failure, because it limits the
   * number of causes.
   */
  readonly causeId: string | null;
  readonly replayId: number | null;
  /** Null when no attempt is scheduled or in flight. */
  readonly dueAt: number | null;
  readonly priority: number;
  /** Identifies the claim that holds the job's lease. It is `NO_LEASE` if there is none. */
  readonly token: number;
  /** Leases lost in a row. */
  readonly losses: number;
  /** Who asked for the next attempt, if anyone did. */
  readonly actor: string | null;
  /** JSON left by the last `Snooze` since an attempt ended. A job that has one is part-way through an attempt. */
  readonly snoozeState: string | null;
}

/** One line of a job's history. */
export interface AttemptRecord {
  readonly outcome: Outcome;
  readonly startedAt: number;
  readonly durationMs: number;
  readonly failure: Failure | null;
  /** JSON: the steps, logs, response and result. */
  readonly notes: string | null;
  /** The steps in `notes`, for an attempt that ran here. */
  readonly steps?: AttemptNotes['steps'] | undefined;
}

/** What a move says about an entry's latest failure. */
export interface LastFailure {
  readonly at: number;
  readonly code: ErrorCode;
  /** Null keeps the error that the entry already shows. */
  readonly failure: Failure | null;
}

/** The state of a job just before it was discarded, kept so that an undo can restore its remaining attempts. */
export interface UndoPoint extends Pick<JobState, 'dueAt' | 'priority' | 'retriesUsed' | 'losses' | 'actor'> {
  readonly status: Exclude<(typeof UNDO_TARGETS)[number], 'pending'>;
  /** Whether the job was snoozed during an attempt. The snooze state itself is stored with the entry. */
  readonly snoozed: boolean;
}

/** One decided change to one job. A store applies it only while the job is still in the state `from`. */
export interface Move {
  readonly from: JobState;
  /** Null removes the job. */
  readonly to: JobState | null;
  readonly attempt?: AttemptRecord;
  /** For an imported job: the attempts that it made elsewhere. */
  readonly earlier?: readonly { readonly attempt: AttemptRecord; readonly actor: string | null }[];
  readonly lastFailure?: LastFailure;
  readonly maxRetries?: number;
  /** Present when the move makes the job an entry. */
  readonly facts?: PayloadFacts;
  /** Where a bridge has sent the job, if the move leaves its attempt settling. */
  readonly sent?: Sent | undefined;
  /** Whether the job is put back at the front of its queue. */
  readonly goesFirst?: boolean;
  /** Whether an operator asked for the move. That changes the version which the entry shows. */
  readonly byOperator?: boolean;
  /** For a move that leaves the job discarded: where an undo takes it. */
  readonly undoPoint?: UndoPoint;
  /** The schedule that the job is a run of. */
  readonly schedule?: string | undefined;
  /** Whether the attempt had a payload that an operator has edited. */
  readonly edited?: boolean;
  /** The job's new `JobExtras` as JSON, if the move changes them. */
  readonly extras?: string;
}

/** A job as it is first stored. */
export function newJobState(
  id: number,
  queue: string,
  priority: number,
  dueAt: number | null,
  { group, orderKey }: Placement = NO_PLACEMENT,
): JobState {
  return {
    id,
    queue,
    group,
    orderKey,
    status: 'queued',
    version: 0,
    attempts: 0,
    retriesUsed: 0,
    firstFailedAt: null,
    lastFailedAt: null,
    reason: null,
    causeId: null,
    replayId: null,
    dueAt,
    priority,
    token: NO_LEASE,
    losses: 0,
    actor: null,
    snoozeState: null,
  };
}

/**
 * A copy of `job` with a new status and version, for a move to change further. The fields are listed one by one because
 * a spread is several times slower.
 */
export function nextState(job: JobState, status: StoredStatus): { -readonly [K in keyof JobState]: JobState[K] } {
  return {
    id: job.id,
    queue: job.queue,
    group: job.group,
    orderKey: job.orderKey,
    status,
    version: job.version + 1,
    attempts: job.attempts,
    retriesUsed: job.retriesUsed,
    firstFailedAt: job.firstFailedAt,
    lastFailedAt: job.lastFailedAt,
    reason: job.reason,
    causeId: job.causeId,
    replayId: job.replayId,
    dueAt: job.dueAt,
    priority: job.priority,
    token: job.token,
    losses: job.losses,
    actor: job.actor,
    snoozeState: job.snoozeState,
  };
}

/** Whether the next attempt is a replay: a single attempt, outside the retry schedule. */
export function isReplay(job: JobState): boolean {
  return job.status === 'replaying' || (job.status === 'retrying' && job.replayId !== null);
}

/**
 * Whether the status allows no further attempt. A running job has such a status only if an operator discarded it, and
 * perhaps restored it, during the attempt.
 */
export function isStopped(status: StoredStatus): boolean {
  return status === 'discarded' || status === 'pending';
}
