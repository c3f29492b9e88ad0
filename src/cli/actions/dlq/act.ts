import type { Verb } from '../../../dlq/action-schemas.ts';
import type { Client } from '../../client/client.ts';
import { misuse } from '../../failure.ts';
import { actOnIds } from './act-on-ids.ts';
import { actOnMatching } from './act-on-matching.ts';
import { filterOf } from './filter.ts';
import type { ActionFlags } from './verbs.ts';

/** `reprise dlq replay`, `discard`, `restore`, `undo` and `remove` */
export async function act(client: Client, flags: ActionFlags, verb: Verb, ids: readonly string[]): Promise<void> {
  const filter = await filterOf(client, flags);
  // --time-field selects nothing: it only says what --since and --until apply to.
  const filtered = flags.all || Object.keys(filter).some((name) => name !== 'time_field');
  if (flags.payload !== undefined && ids.length !== 1) throw misuse('--payload goes with exactly one id.');
  if (flags.ifVersion !== undefined && ids.length !== 1) throw misuse('--if-version goes with exactly one id.');
  if (ids.length === 0) {
    // A script whose list of ids came out empty must not act on everything.
    if (!filtered) throw misuse(`Say what to ${verb}: ids, a filter such as --queue or --cause, or --all.`);
    return actOnMatching(client, flags, verb, filter);
  }
  if (filtered) throw misuse('Give ids or a filter, not both.');
  if (flags.patch !== undefined) throw misuse('--patch goes with a filter. For one id, use --payload.');
  if (flags.dryRun || flags.rate !== undefined || flags.canary !== undefined)
    throw misuse('--dry-run, --rate and --canary go with a filter, not with ids.');
  return actOnIds(client, flags, verb, [...new Set(ids)]);
}
