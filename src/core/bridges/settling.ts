import { NEVER_DUE } from '../jobs/due-time.ts';
import type { Sent } from './bridge.ts';

/**
 * The due time of a job whose attempt is settling: a bridge has sent it, and its outcome is not known yet. No clock
 * reaches this time, so the job needs no lease to keep it from being sent again.
 */
export const SETTLING: number = NEVER_DUE + 1;

export function isSettling({ dueAt }: { readonly dueAt: number | null }): boolean {
  return dueAt === SETTLING;
}

/** What a bridge's handler returns, so that the attempt starts to settle and does not succeed. */
export class SentMessage implements Sent {
  readonly target: string;
  readonly id: string | undefined;

  constructor({ target, id }: Sent) {
    this.target = target;
    this.id = id;
  }
}
