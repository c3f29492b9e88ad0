import type { CauseInfo } from '../../core/cause-view.ts';
import type { Replay } from '../../core/replay-view.ts';
import type { List, Stats, WorkerInfo } from '../../core/views.ts';
import type { Wire } from '../../http/wire.ts';
import type { Client } from '../client/client.ts';
import type { CommonFlags } from '../client/with-client.ts';
import { fieldsOf, tableOf } from '../terminal/layout.ts';
import { report } from '../terminal/output.ts';
import { counted, HELD_BECAUSE, relative } from '../terminal/phrases.ts';
import { filterOf } from './filter.ts';
import { countsTable } from './queues.ts';
import { replaysTable } from './replays.ts';

const TOP_CAUSES = 3;

/** `reprise status` */
export async function status(client: Client, flags: CommonFlags & { queue?: string }): Promise<void> {
  const { queue } = flags;
  const filter = await filterOf(client, flags);
  const [stats, everyWorker, causes, latest] = await Promise.all([
    client.get<Stats>('/v1/admin/dlq/stats', filter),
    client.get<List<WorkerInfo>>('/v1/admin/workers'),
    client.get<List<CauseInfo>>('/v1/admin/dlq/causes', { ...filter, limit: TOP_CAUSES }),
    client.get<List<Replay>>('/v1/admin/replays'),
  ]);
  const workers = everyWorker.items.filter(({ queues }) => queue === undefined || queues.includes(queue));
  const replays = latest.items
    .filter(({ status }) => status === 'running' || status === 'paused')
    .filter(({ causes }) => queue === undefined || causes.some((cause) => cause.queue === queue));
  await report(flags, { ...stats, workers, causes: causes.items, replays }, () => [
    `Reprise at ${client.name}\n${workers.length === 0 ? 'No worker is up.' : `Workers up: ${workers.length}`}`,
    countsTable(stats),
    `${counted(stats.last_24h, 'job')} first failed in the last 24 hours.`,
    fieldsOf(
      stats.held_queues.map(({ queue, count, reason, since }) => [
        'Held',
        `${counted(count, 'job')} in ${queue}: ${HELD_BECAUSE[reason]}.${since ? ` Oldest due: ${relative(since)}.` : ''}`,
      ]),
    ),
    causes.total > 0 && topCauses(causes),
    replays.length > 0 && replaysTable(replays),
  ]);
}

function topCauses({ items, total }: Wire<List<CauseInfo>>): string {
  const top = tableOf(items, [
    { title: 'Entries', cell: ({ count }) => count },
    { title: 'Queue', cell: ({ queue }) => queue },
    { title: 'Cause', cell: ({ pattern }) => pattern, prose: true },
  ]);
  return `${top}\n\n${counted(total, 'cause')} in all. For hints and samples: reprise dlq causes`;
}
