import sql, { empty, join, raw, type Sql } from 'sql-template-tag';
import { type Counted, type Statement, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import {
  allConditions,
  entryConditions,
  entrySource,
  groupConditions,
  type Selection,
  spansTable,
  startsFromHits,
} from './entry-filter.ts';

/** Whether neither the tallies nor a few hits can tell how many entries are selected. */
export function isCountedByScanning(selection: Selection): boolean {
  return !startsFromHits(selection) && entryConditions({ ...selection, running: undefined }).some(Boolean);
}

/** Counts the selected entries exactly: from the tallies when they can tell, else one by one. */
export function countEntries(store: Store, selection: Selection): Statement<Counted> {
  const oneByOne = (which: Selection): Sql =>
    sql`select count(*) as total from ${entrySource(store, which)} ${where(allConditions(which))}`;
  if (startsFromHits(selection) || isCountedByScanning(selection)) return { sql: oneByOne(selection) };
  // Those that are not running are all but the few that are.
  const lessRunning = selection.running === false ? sql`- (${oneByOne({ ...selection, running: true })})` : empty;
  return {
    sql: sql`
      select coalesce(sum(change), 0) ${lessRunning} as total
      from reprise_tallies e ${where(groupConditions(selection))}`,
  };
}

/** Which part of a selection to read. */
export interface Range {
  readonly order: 'asc' | 'desc';
  readonly limit: number;
  readonly offset?: number;
  /** In descending order, starts below this entry. */
  readonly below?: { readonly lastFailedAt: number; readonly id: number };
  /** Whether so few match that the index would be walked to its end. */
  readonly sparse?: boolean;
}

/** Selects `id`, `version` and `last_failed_at` of some selected entries, in the order of their latest failure. */
export function selectEntries(store: Store, selection: Selection, range: Range): Sql {
  const { order, limit, offset = 0, below, sparse } = range;
  const only = below && sql`(e.last_failed_at, e.id) < (${below.lastFailedAt}, ${below.id})`;
  const ordering = raw(`order by last_failed_at ${order}, id ${order}`);
  // The index is in order within one status, so each is read apart and only their first rows are merged.
  // Hits have no use for that index, and repeating `q` would take more parameters than D1 allows.
  const asOne = startsFromHits(selection) || (sparse && spansTable(selection));
  const groups = asOne ? [selection.statuses] : selection.statuses.map((status) => [status]);
  const parts = groups.map((statuses) => {
    const conditions = where([...allConditions({ ...selection, statuses }), only]);
    return sql`
      select * from (
        select e.id as id, e.version, e.last_failed_at as last_failed_at from ${entrySource(store, selection)}
        ${conditions} ${ordering} limit ${limit + offset}
      ) as part`;
  });
  return sql`${join(parts, ' union all ')} ${ordering} limit ${limit} offset ${offset}`;
}

/** The selected entries that failed longest ago. */
export function oldestEntries(
  store: Store,
  selection: Selection,
  limit: number,
): Statement<{ id: number; version: number }> {
  return { sql: selectEntries(store, selection, { order: 'asc', limit }) };
}
