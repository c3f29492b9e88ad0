import sql from 'sql-template-tag';
import { formatId } from '../../../core/id.ts';
import { equalsColumn } from '../../lookups.ts';
import type { Store } from '../../store.ts';
import { jobIdList } from '../dlq/job-id-list.ts';

/** What decides whether a job is in a scope. */
export interface JobLocation {
  readonly id: string;
  readonly queue: string;
  readonly group: string | null;
  readonly isEntry: boolean;
}

/** Jobs that do not exist are left out. */
export async function readJobLocations(store: Store, ids: readonly string[]): Promise<JobLocation[]> {
  const rows = await store.rows<{ id: number; queue: string; group: string | null; entryId: number | null }>({
    sql: sql`
      select j.id, j.queue, j.group_name as "group",
        (select e.id from reprise_entries e where ${equalsColumn('e.id', 'j.id')}) as "entryId"
      from reprise_jobs j where j.id in (${jobIdList(ids)}) order by j.id`,
  });
  return rows.map(({ id, entryId, ...row }) => ({ ...row, id: formatId('job', id), isEntry: entryId !== null }));
}
