import { counted, formatCount } from '../../core/counted.ts';
import type { Stats } from '../../core/queue-view.ts';
import type { RetryWaitingResult, Verb } from '../../dlq/action-schemas.ts';
import type { Client } from '../client/client.ts';
import { misuse } from '../failure.ts';
import { report } from '../terminal/output.ts';
import { actOnIds } from './act-on-ids.ts';
import { actOnMatching } from './act-on-matching.ts';
import { filterOf } from './filter.ts';
import type { ActionFlags } from './verbs.ts';
import { warnIfHeld } from './warn-if-held.ts';

/** `reprise dlq replay`, `discard`, `restore` and `remove` */
export async function act(client: Client, flags: ActionFlags, verb: Verb, ids: readonly string[]): Promise<void> {
  const filter = await filterOf(client, flags);
  // --time-field selects nothing: it only says what --since and --until apply to.
  const filtered = flags.all || Object.keys(filter).some((name) => name !== 'time_field');
  if (flags.payload !== undefined && ids.length !== 1) throw misuse('--payload goes with exactly one id.');
  if (ids.length === 0) {
    // A script whose list of ids came out empty must not act on everything.
    if (!filtered) throw misuse(`Say what to ${verb}: ids, a filter such as --queue or --cause, or --all.`);
    return actOnMatching(client, flags, verb, filter);
  }
  if (filtered) throw misuse('Give ids or a filter, not both.');
  if (flags.dryRun || flags.rate !== undefined || flags.canary !== undefined)
    throw misuse('--dry-run, --rate and --canary go with a filter, not with ids.');
  return actOnIds(client, flags, verb, [...new Set(ids)]);
}

/** `reprise dlq retry-waiting` */
export async function retryWaiting(client: Client, flags: ActionFlags): Promise<void> {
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
