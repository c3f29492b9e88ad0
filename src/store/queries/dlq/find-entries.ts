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

/**
 * Whether counting the selection needs a scan, because neither the stored counts nor a short list of ids can be used.
 */
export function isCountedByScanning(selection: Selection): boolean {
  return !startsFromHits(selection) && entryConditions({ ...selection, running: undefined }).some(Boolean);
}

/**
 * Counts the selected entries exactly. It uses the stored counts if the filter allows that, and otherwise counts the
 * entries themselves.
 */
export function countEntries(store: Store, selection: Selection): Statement<Counted> {
  const oneByOne = (which: Selection): Sql =>
    sql`select count(*) as total from ${entrySource(store, which)} ${where(allConditions(which))}`;
  if (startsFromHits(selection) || isCountedByScanning(selection)) return { sql: oneByOne(selection) };
  // To count the entries that are not running, subtract the few running ones from the stored total.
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
  // The index is sorted by time only within one status, so each status is read separately and the first rows are
  // merged. A query that starts from a list of ids does not use that index, and repeating `q` for each status would
  // exceed D1's limit on parameters.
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
