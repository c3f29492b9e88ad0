import sql, { join, type Sql } from 'sql-template-tag';
import { inInput } from '../../lookups.ts';
import { idInput, type Statement, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import {
  allConditions,
  entryConditions,
  entryHits,
  entrySource,
  groupConditions,
  placementHits,
  type Selection,
} from './entry-filter.ts';

/** How many entries one query examines. Each query is short, so a slow export does not keep an old snapshot open. */
const WINDOW = 1000;
const PAGE_BYTES = 4 * 1024 * 1024;

/** The bytes of the payload and step results of the entry `e`. */
const SIZE = sql`
  (select octet_length(payload) from reprise_jobs where id = e.id)
    + (select coalesce(sum(octet_length(result)), 0) from reprise_steps where job_id = e.id)`;

/** An entry and the size of its payload and step results. The size is null if the entry is not selected. */
interface Sized {
  readonly id: number;
  readonly size: number | null;
}

/**
 * The ids of the selected entries, in pages of bounded size. It walks by id, which never changes, so an entry that
 * fails again meanwhile is neither missed nor given twice.
 */
export async function* selectedIdPages(store: Store, selection: Selection): AsyncIterable<number[]> {
  if (placementHits(selection)) {
    // An index finds these, so there is no need to walk through all entries.
    const ids: Statement<{ id: number }> = {
      sql: sql`select e.id from ${entrySource(store, selection)} ${where(allConditions(selection))}`,
    };
    const [rows] = await store.scan([ids]);
    return yield* idPages(
      store,
      rows.map(({ id }) => id).sort((a, b) => a - b),
    );
  }
  const { q } = selection;
  const conditions = [
    ...groupConditions(selection),
    ...entryConditions(selection),
    q !== undefined && sql`e.id in (${entryHits(store, q)})`,
  ];
  const matches = join(conditions.filter(Boolean) as Sql[], ' and ');
  for (let after = 0; ; ) {
    const next: Statement<Sized> = {
      sql: sql`
        select e.id, case when ${matches} then ${SIZE} end as size
        from reprise_entries e where e.id > ${after} order by e.id limit ${WINDOW}`,
    };
    const [rows] = await store.scan([next]);
    yield* inPages(rows);
    if (rows.length < WINDOW) return;
    after = rows.at(-1)?.id ?? after;
  }
}

/** The same pages for entries that are known by id. */
export async function* idPages(store: Store, ids: readonly number[]): AsyncIterable<number[]> {
  for (let start = 0; start < ids.length; start += WINDOW) {
    const sizes: Statement<Sized> = {
      input: idInput(ids.slice(start, start + WINDOW)),
      sql: sql`select e.id, ${SIZE} as size from reprise_entries e where ${inInput('e.id', 'id')} order by e.id`,
    };
    yield* inPages((await store.lookUp([sizes]))[0]);
  }
}

function* inPages(rows: readonly Sized[]): Iterable<number[]> {
  let page: number[] = [];
  let bytes = 0;
  for (const { id, size } of rows) {
    if (size === null) continue;
    page.push(id);
    bytes += size;
    if (bytes < PAGE_BYTES) continue;
    yield page;
    page = [];
    bytes = 0;
  }
  if (page.length > 0) yield page;
}
