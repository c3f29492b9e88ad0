import type { CauseInfo } from '../../../core/dlq/cause-view.ts';
import { LIMITS } from '../../../core/limits.ts';
import type { List } from '../../../core/list.ts';
import type { QueueInfo, Stats, WorkerInfo } from '../../../core/queues/queue-view.ts';
import type { Replay } from '../../../core/replays/replay-view.ts';
import type { Schedule } from '../../../core/schedules/schedule-view.ts';
import { counted } from '../../../core/text/counted.ts';
import type { Wire } from '../../../http/wire.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { fieldsOf, tableOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { HELD_BECAUSE, relative } from '../../terminal/phrases.ts';
import { filterOf } from '../dlq/filter.ts';
import { breakerNotes, bridgeNotes, countsTable } from '../queues/queues.ts';
import { REPLAY_COLUMNS } from '../replays/replays.ts';
import { suspendedNotes } from '../schedules/read-schedules.ts';

const TOP_CAUSES = 3;

/** `reprise status` */
export async function status(client: Client, flags: CommonFlags & { queue?: string }): Promise<void> {
  const { queue } = flags;
  const filter = await filterOf(client, flags);
  const [stats, everyWorker, causes, open, queues, schedules] = await Promise.all([
    client.get<Stats>('/v1/admin/dlq/stats', filter),
    client.get<List<WorkerInfo>>('/v1/admin/workers'),
    client.get<List<CauseInfo>>('/v1/admin/dlq/causes', { ...filter, limit: TOP_CAUSES }),
    client.get<List<Replay>>('/v1/admin/replays', { open: true, limit: LIMITS.pageSize }),
    client.get<List<QueueInfo>>('/v1/admin/queues'),
    client.get<List<Schedule>>('/v1/admin/schedules', { status: 'suspended' }),
  ]);
  const isChosen = (name: string): boolean => queue === undefined || name === queue;
  const broken = queues.items.filter(({ name, breaker }) => isChosen(name) && breaker?.opened_at);
  const down = queues.items.filter(({ name, bridge }) => isChosen(name) && bridge?.down_since);
  const suspended = schedules.items.filter((schedule) => isChosen(schedule.queue));
  const workers = everyWorker.items.filter(({ queues }) => queue === undefined || queues.includes(queue));
  const replays = open.items.filter(
    ({ causes }) => queue === undefined || causes.some((cause) => cause.queue === queue),
  );
  const breakers = broken.map(({ name, breaker }) => ({ queue: name, ...breaker }));
  const bridges = down.map(({ name, bridge }) => ({ queue: name, ...bridge }));
  const more = {
    workers,
    causes: causes.items,
    replays,
    open_breakers: breakers,
    down_bridges: bridges,
    suspended_schedules: suspended,
  };
  await report(flags, { ...stats, ...more }, () => [
    `Reprise at ${client.name}\n${workers.length === 0 ? 'No worker is up.' : `Workers up: ${workers.length}`}`,
    countsTable(stats),
    `${counted(stats.last_24h, 'job')} first failed in the last 24 hours.`,
    fieldsOf(
      stats.held_queues.map(({ queue, count, reason, since }) => [
        'Held',
        `${counted(count, 'job')} in ${queue}: ${HELD_BECAUSE[reason]}.${since ? ` Oldest due: ${relative(since)}.` : ''}`,
      ]),
    ),
    breakerNotes(broken),
    bridgeNotes(down),
    suspendedNotes(suspended),
    causes.total > 0 && topCauses(causes),
    tableOf(replays, REPLAY_COLUMNS),
  ]);
}

function topCauses({ items, total }: Wire<List<CauseInfo>>): string {
  const top = tableOf(items, [
    { title: 'Entries', cell: ({ count }) => count },
    { title: 'Queue', cell: ({ queue }) => queue },
    { title: 'Cause', cell: ({ pattern, reply }) => (reply ? `${pattern}: ${reply}` : pattern), prose: true },
  ]);
  return `${top}\n\n${counted(total, 'cause')} in all. For hints and samples: reprise dlq causes`;
}
