import type { Stats } from '../../../core/queues/queue-view.ts';
import { counted, formatCount } from '../../../core/text/counted.ts';
import type { RetryWaitingResult } from '../../../dlq/action-schemas.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { report } from '../../terminal/output.ts';
import { warnIfHeld } from '../flow/warn-if-held.ts';
import type { FilterFlags } from './filter.ts';
import { filterOf } from './filter.ts';

/** `reprise dlq retry-waiting` */
export async function retryWaiting(client: Client, flags: CommonFlags & FilterFlags): Promise<void> {
  const filter = await filterOf(client, flags);
  const result = await client.post<RetryWaitingResult>('/v1/admin/dlq/retry-waiting', { filter });
  const { queued, remaining } = result;
  await report(flags, result, () => [
    queued + remaining === 0
      ? 'No entry that matches is waiting to retry.'
      : `Made ${counted(queued, 'retry', 'retries')} due now.${remaining > 0 ? ` Still waiting: ${formatCount(remaining)}.` : ''}`,
  ]);
  if (queued === 0) return;
  await warnIfHeld(client, async () => {
    const { held_queues } = await client.get<Stats>('/v1/admin/dlq/stats', { queue: flags.queue });
    return held_queues.map(({ queue }) => queue);
  });
}
