import { hasContentFilter } from '../core/dlq/content-filter.ts';
import { FirstInOrder } from '../core/first-in-order.ts';
import { LIMITS } from '../core/limits.ts';
import type { Selection } from '../store/queries/dlq/entry-filter.ts';
import type { EntryMatch } from '../store/queries/dlq/entry-match.ts';
import { matchEntries } from '../store/queries/dlq/match-entries.ts';
import { readQueued } from '../store/queries/dlq/queued-jobs.ts';
import { byLastFailure, type Found, readOldest } from '../store/queries/dlq/read-selected.ts';
import type { Store } from '../store/store.ts';

const NOTHING: Found = { total: 0, items: [] };

/** Counts the jobs that a bulk action on this selection would take, and reads the first `samples` of its entries. */
export async function readMatching(store: Store, selection: Selection, samples: number): Promise<Found> {
  const entries = selection.statuses.length > 0 ? await readOldest(store, selection, samples) : NOTHING;
  const queued = selection.queued ? await readQueued(store, selection, 0) : NOTHING;
  return { total: entries.total + queued.total, items: entries.items };
}

/**
 * Finds the jobs for one request of a bulk action. The request has to match again if another bulk action is recorded
 * before its own. It then tests only its earlier matches, so that a slow filter does not lose that race every time.
 */
export class BulkMatcher {
  readonly #store: Store;
  #entryIds: number[] | undefined;
  #queuedIds: number[] | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Counts the matches, and gives as many as one request may take. */
  async read(selection: Selection): Promise<Found> {
    const queued = selection.queued ? await this.#readQueued(selection) : NOTHING;
    const entries = selection.statuses.length > 0 ? await this.#readEntries(selection) : NOTHING;
    // A job that failed between the two reads is in both lists.
    const taken = new Set(queued.items.map(({ id }) => id));
    const others = entries.items.filter(({ id }) => !taken.has(id));
    return {
      total: queued.total + entries.total - (entries.items.length - others.length),
      items: [...queued.items, ...others].slice(0, LIMITS.matching),
    };
  }

  async #readQueued(selection: Selection): Promise<Found> {
    const found = await readQueued(this.#store, selection, LIMITS.matching, this.#queuedIds);
    this.#queuedIds ??= found.ids;
    return found;
  }

  async #readEntries(selection: Selection): Promise<Found> {
    if (!hasContentFilter(selection)) return readOldest(this.#store, selection, LIMITS.matching);
    const oldest = new FirstInOrder<EntryMatch>(LIMITS.matching, byLastFailure);
    const ids: number[] = [];
    const take = (match: EntryMatch): void => {
      ids.push(match.id);
      oldest.add(match);
    };
    await matchEntries(this.#store, selection, take, this.#entryIds);
    this.#entryIds ??= ids;
    return { total: ids.length, items: oldest.items };
  }
}
