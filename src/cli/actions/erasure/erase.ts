import type { Erasure } from '../../../core/erasure/erase-request.ts';
import { whatErasureLeaves } from '../../../core/erasure/erasure-words.ts';
import { counted } from '../../../core/text/counted.ts';
import type { Wire } from '../../../http/wire.ts';
import type { Client } from '../../client/client.ts';
import { Failure, withProgress } from '../../failure.ts';
import { note, report } from '../../terminal/output.ts';
import { confirm } from '../../terminal/prompts.ts';
import { filterOf } from '../dlq/filter.ts';
import type { ActionFlags } from '../dlq/verbs.ts';

/** `reprise erase` */
export async function erase(client: Client, flags: ActionFlags): Promise<void> {
  const filter = await filterOf(client, flags);
  const post = async (fields: object): Promise<Wire<Erasure>> =>
    JSON.parse(await client.text('POST', '/v1/admin/erase', { body: JSON.stringify({ filter, ...fields }) }));
  const dryRun = await post({ dry_run: true });
  const { matched } = dryRun;
  const found = `${counted(matched, 'job')} ${matched === 1 ? 'matches' : 'match'} at ${client.name}.`;
  if (flags.dryRun)
    return report(flags, dryRun, () => [
      `${found} Nothing was changed.`,
      ...whatErasureLeaves(dryRun.skipped, dryRun.other_mentions, dryRun.other_mention_ids),
    ]);

  note(found);
  const jobs = matched > 0 ? `${counted(matched, 'job')}, and ` : '';
  await confirm(`Permanently erase ${jobs}the filter's values from the audit log?`, flags, client.signal);
  let result = await post({ confirm_count: matched });
  // A Cloudflare Worker erases only some of the jobs in each request.
  while (result.remaining > 0) {
    const next = await post({ confirm_count: result.remaining + result.skipped });
    result = { ...next, matched, erased: result.erased + next.erased };
  }
  const done = `Erased ${counted(result.erased, 'job')}.`;
  const left = [
    ...whatErasureLeaves(result.skipped, result.other_mentions, result.other_mention_ids),
    ...(result.warning ? [result.warning] : []),
  ];
  if (result.skipped === 0 && result.warning === null) return report(flags, result, () => [done, ...left]);
  throw withProgress(new Failure(result.skipped > 0 ? 'lease_held' : 'unavailable', left.join('\n')), done, result);
}
