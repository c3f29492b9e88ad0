import sql, { empty, raw, type Sql } from 'sql-template-tag';
import type { StoredStatus } from '../../../core/jobs/status.ts';
import type { Counts } from '../../../core/queues/queue-view.ts';
import { equalsColumn } from '../../lookups.ts';
import { type Statement, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { queueInScope, type ResolvedScope } from '../access/resolved-scope.ts';
import { STORED_STATUS } from '../jobs/job-states.ts';

interface CountRow {
  status: StoredStatus;
  leased: number;
  count: number;
}

/**
 * Counts the jobs in each group, and separately the leased jobs in each group. Neither count has to read the waiting
 * jobs.
 */
function countsBy<Row>(columns: string, condition: Sql): Statement<Row> {
  const group = raw(columns);
  return {
    sql: sql`
      select ${group}, 0 as leased, sum(change) as count from reprise_tallies ${condition} group by ${group}
      union all
      select ${group}, 1, count(*) from (
        select l.queue, ${STORED_STATUS} as status
        from reprise_live l left join reprise_entries e on ${equalsColumn('e.id', 'l.id')} where l.token <> 0
      ) as held ${condition} group by ${group}`,
  };
}

/** The counts of one queue, or of all together. */
export function countRows(queue?: string, scope?: ResolvedScope): Statement<CountRow> {
  return countsBy('status', where([queue !== undefined && sql`queue = ${queue}`, queueInScope(scope, 'queue')]));
}

/** The counts of each queue that has any jobs. */
export async function readCountsByQueue(store: Store): Promise<Map<string, Counts>> {
  const [rows] = await store.lookUp([countsBy<CountRow & { queue: string }>('queue, status', empty)]);
  const byQueue = new Map<string, CountRow[]>();
  for (const row of rows) if (!byQueue.get(row.queue)?.push(row)) byQueue.set(row.queue, [row]);
  return new Map([...byQueue].map(([queue, own]) => [queue, toCounts(own)]));
}

export function toCounts(rows: readonly CountRow[]): Counts {
  const sum = (status: StoredStatus, leased = 0): number =>
    rows.reduce((total, row) => total + (row.status === status && row.leased === leased ? row.count : 0), 0);
  return {
    queued: sum('queued') - sum('queued', 1),
    running: sum('queued', 1),
    succeeded: sum('succeeded'),
    retrying: sum('retrying'),
    pending: sum('pending'),
    replaying: sum('replaying'),
    resolved: sum('resolved'),
    discarded: sum('discarded'),
    retryingNow: sum('retrying', 1) + sum('replaying'),
    waitingToRetry: sum('retrying') - sum('retrying', 1),
  };
}
