import { holdReasonOf } from '../../../core/flow/hold-reason.ts';
import type { List } from '../../../core/list.ts';
import type { Held, QueueInfo } from '../../../core/queues/queue-view.ts';
import type { Wire } from '../../../http/wire.ts';
import type { Client } from '../../client/client.ts';
import { note } from '../../terminal/output.ts';
import { HELD_BECAUSE } from '../../terminal/phrases.ts';
import { safeLine } from '../../terminal/safe-text.ts';

const UNTIL: Record<Held['reason'], string> = {
  paused: 'It goes on after "reprise queues resume".',
  no_worker: 'It starts when "reprise serve", or the app that works it, is running.',
  breaker: 'It goes on when a probe succeeds.',
};

/** Why nothing in the queue can start, if that is so. */
export function blockOfQueue({ paused, workers, breaker }: Wire<QueueInfo>): Held['reason'] | null {
  return holdReasonOf({ paused, workers, breakerOpen: Boolean(breaker && breaker.state !== 'closed') });
}

/** Why the queue is held, as a clause. An open breaker comes with the error that opened it. */
export function heldText(reason: Held['reason'], { breaker }: Wire<QueueInfo>): string {
  const error = reason === 'breaker' && breaker?.reason;
  return HELD_BECAUSE[reason] + (error ? ` (${safeLine(error)})` : '');
}

/**
 * Says which of the queues will not run what has just been queued, and gives whether any will not. The work is stored
 * by now, so a failure to find out, as with a producer's token, is no failure of the command.
 */
export async function warnIfHeld(
  client: Client,
  namesOf: () => Promise<readonly string[]>,
  { passesBreaker = false } = {},
): Promise<boolean> {
  try {
    const { items } = await client.get<List<QueueInfo>>('/v1/admin/queues');
    const blocked = items.flatMap((queue) => {
      const reason = blockOfQueue(queue);
      return reason === null || (reason === 'breaker' && passesBreaker) ? [] : [{ queue, reason }];
    });
    const names = blocked.length > 0 ? await namesOf() : [];
    const held = blocked.filter(({ queue }) => names.includes(queue.name));
    for (const { queue, reason } of held)
      note(`The work for ${queue.name} is stored, but waits: ${heldText(reason, queue)}.\n${UNTIL[reason]}`);
    return held.length > 0;
  } catch {
    return false;
  }
}
