import { hasContentFilter } from '../../../core/dlq/content-filter.ts';
import { FirstInOrder } from '../../../core/first-in-order.ts';
import { totalOf } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { BulkItem } from './bulk-actions.ts';
import { type CauseCount, causeCounts } from './causes.ts';
import type { Selection } from './entry-filter.ts';
import type { EntryMatch } from './entry-match.ts';
import { countEntries, oldestEntries, type Range } from './find-entries.ts';
import { matchEntries } from './match-entries.ts';

// These reads take any selection. The statements of `find-entries.ts` take only those without `where` and `text`.

/** The number of selected entries, and some of them. */
export interface Found<Item = BulkItem> {
  readonly total: number;
  readonly items: readonly Item[];
}

export async function countSelected(store: Store, selection: Selection): Promise<number> {
  if (!hasContentFilter(selection)) return totalOf((await store.scan([countEntries(store, selection)]))[0]);
  let total = 0;
  await matchEntries(store, selection, () => total++);
  return total;
}

/** Counts the selected entries, and reads those that failed longest ago. */
export async function readOldest(store: Store, selection: Selection, limit: number): Promise<Found> {
  if (hasContentFilter(selection)) return matchRange(store, selection, { order: 'asc', limit });
  const [counted, items] = await store.scan([countEntries(store, selection), oldestEntries(store, selection, limit)]);
  return { total: totalOf(counted), items };
}

/** Counts the entries of a selection that has a `where` or `text` filter, and gives those in the range. */
export async function matchRange(
  store: Store,
  selection: Selection,
  { order, limit, offset = 0, below }: Range,
): Promise<Found<EntryMatch>> {
  const first = new FirstInOrder<EntryMatch>(
    limit + offset,
    order === 'asc' ? byLastFailure : (a, b) => byLastFailure(b, a),
  );
  let total = 0;
  await matchEntries(store, selection, (match) => {
    total++;
    if (!below || byLastFailure(match, below) < 0) first.add(match);
  });
  return { total, items: first.items.slice(offset) };
}

/** The ids of the entries of a selection that has a `where` or `text` filter, in ascending order. */
export async function matchIds(store: Store, selection: Selection): Promise<number[]> {
  const ids: number[] = [];
  await matchEntries(store, selection, ({ id }) => ids.push(id));
  return ids.sort((a, b) => a - b);
}

/** Counts the selected entries by cause and status. */
export async function readCauseCounts(store: Store, selection: Selection): Promise<CauseCount[]> {
  if (!hasContentFilter(selection)) return (await store.scan([causeCounts(store, selection)]))[0];
  const counts = new Map<string, CauseCount>();
  await matchEntries(store, selection, ({ causeId, status }) => {
    if (causeId === null) return;
    const counted = counts.get(causeId + status);
    if (counted) counted.count++;
    else counts.set(causeId + status, { causeId, status, count: 1 });
  });
  return [...counts.values()];
}

export function byLastFailure(a: NonNullable<Range['below']>, b: NonNullable<Range['below']>): number {
  return a.lastFailedAt - b.lastFailedAt || a.id - b.id;
}
