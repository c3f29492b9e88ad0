/**
 * Beyond filling the free slots, a claim takes about this many milliseconds of work in advance. A worker holds up to
 * two such claims.
 */
const AHEAD_MS = 25;
export const MOST_AHEAD = 2000;

/**
 * Measures a queue's handler to decide how many jobs to claim in advance: hundreds if it is fast, and none if it is
 * slow.
 */
export class ClaimSizer {
  readonly #concurrency: number;
  readonly #batchSize: number;
  #meanMs = 0;
  /**
   * The jobs finished since the last reset. It limits the claim size, so that a few fast jobs cannot cause a large
   * claim.
   */
  #finished = 0;

  constructor(concurrency: number, batchSize = 1) {
    this.#batchSize = batchSize;
    this.#concurrency = concurrency;
  }

  /**
   * How many jobs to claim in advance. It is rounded down to whole batches, because a remainder would be sent as a
   * small batch.
   */
  get ahead(): number {
    const jobs = Math.min((this.#concurrency * AHEAD_MS) / (this.#meanMs || 0.001), 4 * this.#finished, MOST_AHEAD);
    return Math.floor(jobs / this.#batchSize) * this.#batchSize;
  }

  observe(durationMs: number): void {
    this.#finished++;
    this.#meanMs += (durationMs - this.#meanMs) / Math.min(this.#finished, 50);
  }

  /**
   * Restarts the estimate. It is called when claimed jobs waited too long to start, which means that the handler has
   * become slower.
   */
  reset(): void {
    this.#finished = 0;
  }
}
