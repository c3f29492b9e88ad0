/** How much work one claim takes beyond the free slots. A worker holds up to two such claims. */
const AHEAD_MS = 25;
export const MOST_AHEAD = 2000;

/** Learns from a queue's handler how many jobs to claim ahead: hundreds for a fast one, none for a slow one. */
export class ClaimSizer {
  readonly #concurrency: number;
  readonly #batchSize: number;
  #meanMs = 0;
  /** Jobs finished since the estimate was last reset. Claims grow no faster than this evidence. */
  #finished = 0;

  constructor(concurrency: number, batchSize = 1) {
    this.#batchSize = batchSize;
    this.#concurrency = concurrency;
  }

  /** Whole batches only, or every batch would go out as small as the part that was claimed ahead. */
  get ahead(): number {
    const jobs = Math.min((this.#concurrency * AHEAD_MS) / (this.#meanMs || 0.001), 4 * this.#finished, MOST_AHEAD);
    return Math.floor(jobs / this.#batchSize) * this.#batchSize;
  }

  observe(durationMs: number): void {
    this.#finished++;
    this.#meanMs += (durationMs - this.#meanMs) / Math.min(this.#finished, 50);
  }

  /** Jobs had to be given back, so the handler is slower than it was. */
  reset(): void {
    this.#finished = 0;
  }
}
