import type { JobSummary } from '../../../core/jobs/job-view.ts';
import type { List } from '../../../core/list.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { tableOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { filterText, jobHoldText, pageText, relative, statusText } from '../../terminal/phrases.ts';
import { type FilterFlags, filterOf, type PageFlags } from '../dlq/filter.ts';

/** `reprise jobs list` */
export async function listJobs(client: Client, flags: CommonFlags & FilterFlags & PageFlags): Promise<void> {
  const { limit, offset } = flags;
  const filter = await filterOf(client, flags);
  const page = await client.get<List<JobSummary>>('/v1/admin/jobs', { ...filter, limit, offset });
  const none = filterText(filter) ? `No jobs match ${filterText(filter)}.` : 'There are no jobs.';
  await report(flags, page, () => [
    page.total === 0 && `${none} Finished jobs are kept only for their queue's retention.`,
    tableOf(page.items, [
      { title: 'ID', cell: ({ id }) => id },
      { title: 'Queue', cell: ({ queue }) => queue },
      { title: 'Status', cell: statusText },
      { title: 'Added', cell: ({ created_at }) => relative(created_at) },
      { title: 'Due', cell: ({ due_at }) => due_at && relative(due_at), optional: true },
      { title: 'Attempts', cell: ({ attempts }) => attempts, optional: true },
      ...(page.items.some(({ held }) => held) ? [{ title: 'Held', cell: jobHoldText, prose: true as const }] : []),
    ]),
    pageText(page.items.length, page.total, offset),
  ]);
}
