import type { EntryPage } from '../../../core/dlq/entry-view.ts';
import { formatCount } from '../../../core/text/counted.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { tableOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { pageText, relative, statusText } from '../../terminal/phrases.ts';
import { explainNoEntries } from './explain-no-entries.ts';
import { type FilterFlags, filterOf, type PageFlags } from './filter.ts';

type Flags = CommonFlags & FilterFlags & PageFlags & { readonly cursor?: string };

/** `reprise dlq list` */
export async function listEntries(client: Client, flags: Flags): Promise<void> {
  const { limit, offset, cursor } = flags;
  const filter = await filterOf(client, flags);
  const page = await client.get<EntryPage>('/v1/admin/dlq', { ...filter, limit, offset, cursor });
  const { events, total } = page;
  const none = total === 0 && !flags.json && (await explainNoEntries(client, filter));
  await report(flags, page, () => [
    none,
    tableOf(events, [
      { title: 'ID', cell: ({ id }) => id },
      { title: 'Queue', cell: ({ queue }) => queue },
      { title: 'Status', cell: statusText },
      { title: 'Failed', cell: ({ last_failed_at }) => relative(last_failed_at), optional: true },
      { title: 'Attempts', cell: ({ attempts }) => attempts, optional: true },
      { title: 'Error', cell: ({ step, error }) => (step === null ? error : `${step}: ${error}`), prose: true },
    ]),
    cursor === undefined
      ? pageText(events.length, total, offset)
      : `Showing ${events.length} of ${formatCount(total)}.${page.cursor ? ` For the next: --cursor ${page.cursor}` : ''}`,
  ]);
}
