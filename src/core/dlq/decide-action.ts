import { isSettling } from '../bridges/settling.ts';
import { formatId } from '../id.ts';
import { retryPolicyOf } from '../jobs/decide-outcome.ts';
import { isReplay, type JobState, type Move, NO_LEASE, nextState, PRIORITY } from '../jobs/job-state.ts';
import { readPayloadFacts } from '../jobs/payload-facts.ts';
import { shownStatus } from '../jobs/status.ts';
import { LOSSES_BEFORE_ALONE } from '../jobs/suspects.ts';
import { nextStatus, TRANSITIONS } from '../jobs/transitions.ts';
import type { QueueDefinition } from '../queues/queue-definition.ts';
import { stateAfterUndo, type UndoRecord, undoPointOf } from './undo-point.ts';

/** Something an operator asks for. */
export type Action =
  | { readonly kind: 'replay' | 'editAndReplay' | 'retryNow' | 'discard' | 'restore' | 'undo' | 'remove' }
  | { readonly kind: 'replayInBulk'; readonly replayId: number; readonly automatic?: true };

/** Why an action was not taken. */
export interface Refusal {
  readonly code: 'wrong_status' | 'lease_held' | 'queue_paused' | 'held_by_replay' | 'blocked' | 'version_mismatch';
  readonly message: string;
}

/** What an action's rules look at besides the job's state. */
interface ActionContext extends Partial<UndoRecord> {
  readonly now: number;
  readonly actor: string;
  readonly paused: boolean;
  readonly definition: QueueDefinition;
  /**
   * Given only for a job that is not a DLQ entry yet. A discard makes it an entry, and reads its search keys from this.
   */
  readonly payload: string | null;
  readonly extras?: string | null;
  /** The earliest dead letter that is ahead of the job in its order key, unless the same action takes that too. */
  readonly earlierDeadLetter?: number | undefined;
}

/** Decides what an operator's action does to a job, or why it is refused. */
export function decideAction(job: JobState, action: Action, context: ActionContext): Move | Refusal {
  const decision = decide(job, action, context);
  return isRefusal(decision) ? decision : { ...decision, byOperator: !('automatic' in action) };
}

/** The refusal for a request that names an older version of the entry than the current one. */
export function versionMismatch(job: JobState): Refusal {
  const predicate = 'has been changed by another action since you saw it, so it was left as it is';
  return refuse(job, 'version_mismatch', predicate);
}

function decide(job: JobState, action: Action, context: ActionContext): Move | Refusal {
  const leased = job.token !== NO_LEASE;
  if (action.kind === 'remove') return leased ? leaseHeld(job) : { from: job, to: null };
  if (action.kind === 'undo') return decideUndo(job, context);

  const asked = action.kind === 'editAndReplay' ? 'replay' : action.kind;
  const event = action.kind === 'replay' && job.status === 'retrying' ? 'retryNow' : asked;
  const status = nextStatus(event, job.status);
  if (status === undefined) {
    return refuse(job, 'wrong_status', `is ${shownStatus(job.status, leased)}, so it cannot be ${DONE[action.kind]}`);
  }
  const to = nextState(job, status);

  switch (event) {
    case 'restore':
      return { from: job, to };
    case 'discard': {
      if (!leased) to.dueAt = null;
      const undoPoint = undoPointOf(job);
      if (context.payload === null) return { from: job, to, undoPoint };
      to.firstFailedAt = context.now;
      const { definition, payload, extras } = context;
      const { maxRetries } = retryPolicyOf(definition, extras);
      return { from: job, to, undoPoint, maxRetries, facts: readPayloadFacts(payload, definition.searchKeys, extras) };
    }
    case 'retryNow':
      if (isReplay(job)) return refuse(job, 'held_by_replay', 'is part of a bulk replay, which will send it');
      if (leased || isSettling(job)) return leaseHeld(job);
      to.dueAt = Math.min(job.dueAt ?? context.now, context.now);
      to.actor = context.actor;
      return { from: job, to };
    case 'replay':
      if (leased) return leaseHeld(job);
      if (context.paused) return refuse(job, 'queue_paused', `is in the paused queue "${job.queue}". Resume it first`);
      if (context.earlierDeadLetter !== undefined && context.definition.order?.onDeadLetter !== 'skip') {
        const earlier = formatId('job', context.earlierDeadLetter);
        return refuse(
          job,
          'blocked',
          `comes after the dead letter ${earlier} in its order key. Replay or discard that first`,
        );
      }
      to.replayId = null;
      return scheduleReplay(job, to, PRIORITY.singleReplay, context.now, context.actor);
    case 'replayInBulk':
      if (leased) return leaseHeld(job);
      to.replayId = 'replayId' in action ? action.replayId : null;
      return { from: job, to };
  }
}

function decideUndo(job: JobState, context: ActionContext): Move | Refusal {
  const leased = job.token !== NO_LEASE;
  if (job.status !== 'discarded')
    return refuse(job, 'wrong_status', `is ${shownStatus(job.status, leased)}, so there is no discard to undo`);
  // The attempt is being aborted, and how it ends decides what the job goes back to.
  return leased ? leaseHeld(job) : { from: job, to: stateAfterUndo(job, context) };
}

/** Releases an entry that is waiting in a bulk replay, so that a worker can claim it. */
export function admitToReplay(job: JobState, now: number, actor: string): Move {
  return scheduleReplay(job, nextState(job, job.status), PRIORITY.bulkReplay, now, actor);
}

/** Makes an entry that was released, but has not started, wait in its bulk replay again. */
export function holdInReplay(job: JobState): Move {
  return { from: job, to: { ...nextState(job, job.status), dueAt: null } };
}

/** Takes an entry out of its bulk replay unsent. */
export function withdrawFromReplay(job: JobState): Move {
  return { from: job, to: { ...nextState(job, TRANSITIONS.giveUp.retrying), dueAt: null } };
}

export function isRefusal(decision: Move | Refusal): decision is Refusal {
  return 'code' in decision;
}

const DONE = {
  replay: 'replayed',
  editAndReplay: 'edited',
  replayInBulk: 'replayed',
  retryNow: 'retried',
  discard: 'discarded',
  restore: 'restored',
} as const;

function scheduleReplay(job: JobState, to: JobState, priority: number, dueAt: number, actor: string): Move {
  // A job that is known to crash its process is replayed alone, so that another crash does not interrupt other jobs.
  const losses = job.reason === 'crash_loop' ? LOSSES_BEFORE_ALONE : 0;
  return { from: job, to: { ...to, priority, dueAt, actor, losses } };
}

function leaseHeld(job: JobState): Refusal {
  return refuse(job, 'lease_held', 'has an attempt in flight. Try again when it has ended');
}

function refuse(job: JobState, code: Refusal['code'], predicate: string): Refusal {
  return { code, message: `${formatId('job', job.id)} ${predicate}.` };
}
