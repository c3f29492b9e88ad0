import { releaseSuccessors } from '../../store/queries/jobs/successors.ts';
import { removeSuperseded } from '../../store/queries/jobs/supersede-jobs.ts';
import type { Store } from '../../store/store.ts';

/** A search that took longer than this is followed by a rest of `REST_FACTOR` times its length. */
const SLOW_SEARCH_MS = 20;
const REST_FACTOR = 10;

/** Releases the successors whose predecessor has ended. */
export class SuccessorReleaser {
  readonly #store: Store;
  readonly #mayRest: boolean;
  #restsUntil = 0;

  /**
   * During an outage, very many successors may wait for jobs that are retrying. With `mayRest`, searching them takes only
   * a small part of the database's time.
   */
  constructor(store: Store, mayRest: boolean) {
    this.#mayRest = mayRest;
    this.#store = store;
  }

  /** Returns whether it released or removed any job. */
  async release(queues: readonly string[]): Promise<boolean> {
    const startedAt = performance.now();
    if (this.#mayRest && startedAt < this.#restsUntil) return false;
    let released = 0;
    for (const queue of queues) {
      const [hasRemoved, count] = await Promise.all([
        removeSuperseded(this.#store, queue),
        releaseSuccessors(this.#store, queue),
      ]);
      released += count + Number(hasRemoved);
    }
    const tookMs = performance.now() - startedAt;
    if (released === 0 && tookMs > SLOW_SEARCH_MS) this.#restsUntil = startedAt + REST_FACTOR * Math.min(tookMs, 1000);
    return released > 0;
  }
}
