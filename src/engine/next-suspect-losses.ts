import sql, { raw } from 'sql-template-tag';
import { SUSPECT_LANE } from '../store/queries/lanes.ts';
import type { Store } from '../store/store.ts';

/** How many leases the queue's first due suspect has lost, or 0 if none is due. It takes no lease. */
export async function nextSuspectLosses(store: Store, queue: string): Promise<number> {
  const [suspect] = await store.rows<{ losses: number }>({
    sql: sql`
      select losses from reprise_live
      where token = 0 and queue = ${queue} and lane = ${raw(String(SUSPECT_LANE))} and due_at <= ${store.now()}
      order by due_at, id limit 1`,
  });
  return suspect?.losses ?? 0;
}
