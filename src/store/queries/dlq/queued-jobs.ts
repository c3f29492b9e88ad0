import sql from 'sql-template-tag';
import { hasContentFilter } from '../../../core/dlq/content-filter.ts';
import { FirstInOrder } from '../../../core/first-in-order.ts';
import { CHANNEL_QUEUE_PREFIX } from '../../../core/notifications/channel-queue.ts';
import { equalsColumn } from '../../lookups.ts';
import { type Counted, type Statement, totalOf, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { BulkItem } from './bulk-actions.ts';
import { ContentScan, type Source } from './content-scan.ts';
import { placementConditions, queueConditions, type Selection } from './entry-filter.ts';
import type { Found } from './read-selected.ts';

/** The filters that have a meaning for a job that has never failed. */
export const QUEUED_FILTERS: readonly string[] = [
  'status',
  'queue',
  'integrationId',
  'vendor',
  'group',
  'orderKey',
  'where',
  'from',
  'to',
];

/**
 * Counts the selected `queued` jobs that are not running, and reads the newest of them. Workers take the oldest, so an
 * action on the newest gets in their way least.
 */
export async function readQueued(
  store: Store,
  selection: Selection,
  limit: number,
  among?: readonly number[],
): Promise<Found & { ids?: number[] }> {
  const source = queuedSource(selection);
  if (!hasContentFilter(selection)) {
    const selected = sql`from ${source.from} ${where(source.conditions)}`;
    const count: Statement<Counted> = { sql: sql`select count(*) as total ${selected}` };
    const newest: Statement<BulkItem> = {
      sql: sql`select l.id, ${source.columns} ${selected} order by l.id desc limit ${limit}`,
    };
    const [counted, items] = await store.scan([count, newest]);
    return { total: totalOf(counted), items };
  }
  const newest = new FirstInOrder<BulkItem>(limit, (a, b) => b.id - a.id);
  const ids: number[] = [];
  const scan = new ContentScan<BulkItem>(store, selection, ({ id, version, size }) => {
    ids.push(id);
    newest.add({ id, version, size });
  });
  await (among ? scan.among(source, among) : scan.all(source));
  return { total: ids.length, items: newest.items, ids };
}

function queuedSource(selection: Selection): Source {
  const { queue, integrationId, from, to, asOf } = selection;
  return {
    lead: { table: 'reprise_live', alias: 'l' },
    from: sql`reprise_live l cross join reprise_jobs j left join reprise_entries e on ${equalsColumn('e.id', 'l.id')}`,
    conditions: [
      // The comparison of the token is one that cannot use the index of waiting jobs, which is not in the order of ids.
      sql`${equalsColumn('j.id', 'l.id')} and l.token + 0 = 0 and e.id is null`,
      ...queueConditions(selection, 'l'),
      ...placementConditions(selection, 'l'),
      // Notifications are jobs too. Cancelling a flood must not cancel the alert about it.
      (queue ?? integrationId) === undefined && sql`l.queue not like ${`${CHANNEL_QUEUE_PREFIX}%`}`,
      from && sql`j.created_at >= ${from.getTime()}`,
      to && sql`j.created_at < ${to.getTime()}`,
      asOf && sql`j.created_at <= ${asOf.time}`,
    ],
    columns: sql`l.version, l.size`,
  };
}
