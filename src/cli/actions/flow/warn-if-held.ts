import { holdReasonOf, type QueueHoldReason } from '../../../core/flow/hold-reason.ts';
import type { List } from '../../../core/list.ts';
import type { QueueInfo } from '../../../core/queues/queue-view.ts';
import type { Wire } from '../../../http/wire.ts';
import type { Client } from '../../client/client.ts';
import { note } from '../../terminal/output.ts';
import { HELD_BECAUSE } from '../../terminal/phrases.ts';
import { safeLine } from '../../terminal/safe-text.ts';

const UNTIL: Record<QueueHoldReason, string> = {
  paused: 'It continues after "reprise queues resume".',
  no_worker: 'It starts when "reprise serve", or the app that has its handler, is running.',
  breaker: 'It continues when a probe succeeds.',
  bridge: 'It continues when the bridge has connected again.',
};

const UNTIL_PULLED = 'It starts when a pull worker, such as "reprise work", asks for it.';

/** The reason why no job of the queue can start, or null if its jobs can start. */
export function holdReasonOfQueue({ paused, workers, breaker, bridge }: Wire<QueueInfo>): QueueHoldReason | null {
  return holdReasonOf({
    paused,
    workers,
    breakerOpen: Boolean(breaker && breaker.state !== 'closed'),
    bridgeDown: Boolean(bridge?.down_since),
  });
}

/** Why the queue is held, as a clause. An open breaker, or a bridge that is down, comes with its error. */
export function heldText(reason: QueueHoldReason, { breaker, bridge }: Wire<QueueInfo>): string {
  const error = (reason === 'breaker' && breaker?.reason) || (reason === 'bridge' && bridge?.error);
  return HELD_BECAUSE[reason] + (error ? ` (${safeLine(error)})` : '');
}

/**
 * Prints a warning for each named queue that cannot start its jobs, and returns whether there was such a queue. The
 * jobs are already stored, so the command does not fail if this check fails. For example, a producer's token may not
 * list queues.
 */
export async function warnIfHeld(
  client: Client,
  namesOf: () => Promise<readonly string[]>,
  { passesBreaker = false } = {},
): Promise<boolean> {
  try {
    const { items } = await client.get<List<QueueInfo>>('/v1/admin/queues');
    const blocked = items.flatMap((queue) => {
      const reason = holdReasonOfQueue(queue);
      return reason === null || (reason === 'breaker' && passesBreaker) ? [] : [{ queue, reason }];
    });
    const names = blocked.length > 0 ? await namesOf() : [];
    const held = blocked.filter(({ queue }) => names.includes(queue.name));
    for (const { queue, reason } of held) {
      const until = reason === 'no_worker' && queue.kind === 'pull' ? UNTIL_PULLED : UNTIL[reason];
      note(`The work for ${queue.name} is stored, but waits: ${heldText(reason, queue)}.\n${until}`);
    }
    return held.length > 0;
  } catch {
    return false;
  }
}
