import type { Replay } from './replay-view.ts';

/** The counts of a replay, or of one of its causes. */
export type ReplayProgress = Pick<
  Replay,
  'total' | 'sent' | 'resolved' | 'failed' | 'left' | 'returned' | 'rejected' | 'blocked'
>;

/** Whether a replay has yet to end. */
export function isOpenReplay({ status }: Pick<Replay, 'status'>): boolean {
  return status === 'running' || status === 'paused';
}

/** How many entries have been sent, and have no outcome yet. */
export function inFlight({ sent, resolved, failed }: ReplayProgress): number {
  return sent - resolved - failed;
}
