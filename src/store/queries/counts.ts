import sql from 'sql-template-tag';
import type { Counts } from '../../core/queue-view.ts';
import type { StoredStatus } from '../../core/status.ts';
import type { Statement } from '../statement.ts';
import { STORED_STATUS } from './job-states.ts';

interface CountRow {
  queue: string;
  status: StoredStatus;
  leased: number;
  count: number;
}

/** The jobs of each queue and status, and then those of them that are leased. Neither part reads the backlog. */
export const COUNT_ROWS: Statement<CountRow> = {
  sql: sql`
    select queue, status, 0 as leased, sum(change) as count from reprise_tallies group by queue, status
    union all
    select queue, status, 1, count(*) from (
      select l.queue, ${STORED_STATUS} as status
      from reprise_live l left join reprise_entries e on e.id == l.id where l.token <> 0
    ) as held group by queue, status`,
};

/** The counts of one queue, or of all. */
export function toCounts(all: readonly CountRow[], queue?: string): Counts {
  const rows = queue === undefined ? all : all.filter((row) => row.queue === queue);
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
