import { readMergeSteps } from '../../store/queries/dlq/search-segments.ts';
import type { Statement } from '../../store/statement.ts';
import type { Store } from '../../store/store.ts';

/** Only searches gain by it, so it rests this many times as long as it works. */
const REST = 4;
const LONGEST_REST_MS = 1000;

/** Merges the search index's old segments, a step at a time. Any number of processes may do so. */
export class SegmentMerger {
  readonly #store: Store;
  #steps: Statement[] = [];

  constructor(store: Store) {
    this.#store = store;
  }

  /** Gives the wait before the next step, or null if there is nothing to merge. */
  async step(): Promise<number | null> {
    const startedAt = performance.now();
    if (this.#steps.length === 0) this.#steps = await readMergeSteps(this.#store);
    const step = this.#steps.shift();
    if (!step) return null;
    await this.#store.write([step]);
    return Math.min(REST * (performance.now() - startedAt), LONGEST_REST_MS);
  }
}
