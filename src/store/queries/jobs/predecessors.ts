import sql, { raw, type Sql } from 'sql-template-tag';
import { equalsColumn } from '../../lookups.ts';

/** The condition that no worker has ever claimed the job with the live row `l` and the entry `e`. */
export const IS_REPLACEABLE: Sql = raw(
  'e.id is null and l.claimed_at is null and l.attempts = 0 and l.snooze_state is null',
);

/** The condition that the job with the id in this column is queued, waits for an automatic retry, or is running. */
export function isUnfinished(idColumn: string): Sql {
  return sql`exists (
    select 1 from reprise_live ul left join reprise_entries ue on ${equalsColumn('ue.id', 'ul.id')}
    where ${equalsColumn('ul.id', idColumn)}
      and (ue.id is null or ul.token <> 0 or (ue.status = 'retrying' and ue.replay_id is null)))`;
}

/** The id of the unfinished predecessor of the job with the id in this column, or null. */
export function unfinishedPredecessorOf(idColumn: string): Sql {
  return sql`(
    select s.predecessor_id from reprise_successors s
    where ${equalsColumn('s.job_id', idColumn)} and ${isUnfinished('s.predecessor_id')})`;
}
