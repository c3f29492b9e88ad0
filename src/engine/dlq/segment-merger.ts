import { readMergeSteps } from '../../store/queries/dlq/search-segments.ts';
import type { Statement } from '../../store/statement.ts';
import type { Store } from '../../store/store.ts';

/** Merging only makes searches faster, so after each step it pauses for this many times the step's duration. */
const PAUSE_FACTOR = 4;
const LONGEST_PAUSE_MS = 1000;

/** Merges the search index's old segments, a step at a time. Any number of processes may do so. */
export class SegmentMerger {
  readonly #store: Store;
  #steps: Statement[] = [];

  constructor(store: Store) {
    this.#store = store;
  }

  /** Runs one step. Returns how long to wait before the next one, or null if there is nothing to merge. */
  async step(): Promise<number | null> {
    const startedAt = performance.now();
    if (this.#steps.length === 0) this.#steps = await readMergeSteps(this.#store);
    const step = this.#steps.shift();
    if (!step) return null;
    await this.#store.write([step]);
    return Math.min(PAUSE_FACTOR * (performance.now() - startedAt), LONGEST_PAUSE_MS);
  }
}
