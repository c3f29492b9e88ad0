import sql, { join, type Sql } from 'sql-template-tag';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { entryConditions, entryHits, groupConditions, type Selection } from './entry-filter.ts';

/** How many entries one query examines. Each query is short, so a slow export does not keep an old snapshot open. */
const WINDOW = 1000;
const PAGE_BYTES = 4 * 1024 * 1024;

/**
 * The ids of the selected entries, in pages of bounded size. It walks by id, which never changes, so an entry that
 * fails again meanwhile is neither missed nor given twice.
 */
export async function* selectedIdPages(store: Store, selection: Selection): AsyncIterable<number[]> {
  const { q } = selection;
  const conditions = [
    ...groupConditions(selection),
    ...entryConditions(selection),
    q !== undefined && sql`e.id in (${entryHits(store, q)})`,
  ];
  const matches = join(conditions.filter(Boolean) as Sql[], ' and ');
  for (let after = 0; ; ) {
    const next: Statement<{ id: number; size: number | null }> = {
      sql: sql`
        select e.id, case when ${matches} then (select octet_length(payload) from reprise_jobs where id = e.id) end as size
        from reprise_entries e where e.id > ${after} order by e.id limit ${WINDOW}`,
    };
    const [rows] = await store.scan([next]);
    let page: number[] = [];
    let bytes = 0;
    for (const { id, size } of rows) {
      after = id;
      if (size === null) continue;
      page.push(id);
      bytes += size;
      if (bytes < PAGE_BYTES) continue;
      yield page;
      page = [];
      bytes = 0;
    }
    if (page.length > 0) yield page;
    if (rows.length < WINDOW) return;
  }
}
