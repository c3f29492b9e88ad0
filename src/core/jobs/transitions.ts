import type { StoredStatus } from './status.ts';

type Row = Partial<Record<StoredStatus, StoredStatus>>;

/** An attempt can end after an operator has discarded its job, or has discarded and then restored it. */
const STOPPED = { discarded: 'discarded', pending: 'pending' } as const;

/**
 * Every change of status. `TRANSITIONS[event][from]` is the next status. If it is missing, the event is not allowed in
 * that status.
 */
export const TRANSITIONS = {
  succeed: {
    queued: 'succeeded',
    retrying: 'resolved',
    replaying: 'resolved',
    discarded: 'resolved',
    pending: 'resolved',
  },
  retry: { queued: 'retrying', retrying: 'retrying', ...STOPPED },
  giveUp: { queued: 'pending', retrying: 'pending', replaying: 'pending', ...STOPPED },
  putBack: { queued: 'queued', retrying: 'retrying', replaying: 'replaying', ...STOPPED },
  /** A bridge's message has come back after its attempt had ended. */
  returnLate: { resolved: 'pending', ...STOPPED },

  replay: { pending: 'replaying', discarded: 'replaying' },
  retryNow: { retrying: 'retrying' },
  replayInBulk: { pending: 'retrying' },
  discard: {
    queued: 'discarded',
    retrying: 'discarded',
    replaying: 'discarded',
    pending: 'discarded',
    discarded: 'discarded',
  },
  restore: { discarded: 'pending' },
} as const satisfies Record<string, Row>;

/** The one change that the table cannot hold: an undo takes a `discarded` job back to whichever of these it was in. */
export const UNDO_TARGETS = ['queued', 'retrying', 'replaying', 'pending'] as const satisfies readonly StoredStatus[];

export type TransitionEvent = keyof typeof TRANSITIONS;

export function nextStatus(event: TransitionEvent, from: StoredStatus): StoredStatus | undefined {
  const row: Row = TRANSITIONS[event];
  return row[from];
}
