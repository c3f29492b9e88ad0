import type { Run } from './run.ts';

/**
 * A claimed job that has not started after this time is put back in the queue, so that a pause or a discard takes
 * effect soon.
 */
export const GIVE_BACK_MS = 250;

interface Batch {
  readonly runs: readonly Run[];
  readonly bytes: number;
  readonly staleAt: number;
  readonly timer: NodeJS.Timeout;
  next: number;
}

/** Claimed jobs that wait for a slot, in the order they were claimed. */
export class RunBuffer {
  length = 0;
  bytes = 0;
  readonly #batches: Batch[] = [];
  readonly #onStale: () => void;

  constructor(onStale: () => void) {
    this.#onStale = onStale;
  }

  add(runs: readonly Run[]): void {
    if (runs.length === 0) return;
    const bytes = runs.reduce((sum, { job }) => sum + job.payload.length, 0);
    const timer = setTimeout(() => this.#giveBackFirst(), GIVE_BACK_MS);
    this.#batches.push({ runs, bytes, staleAt: performance.now() + GIVE_BACK_MS, timer, next: 0 });
    this.length += runs.length;
    this.bytes += bytes;
  }

  /**
   * Returns the next job to start. It checks for stale jobs itself, because timers do not fire while a handler blocks
   * the event loop.
   */
  next(now: number): Run | null {
    for (let batch = this.#batches[0]; batch; batch = this.#batches[0]) {
      if (now > batch.staleAt) {
        this.#giveBackFirst();
        continue;
      }
      const run = batch.runs[batch.next++] as Run;
      this.length--;
      if (batch.next === batch.runs.length) this.#releaseFirst();
      if (!run.finished) return run;
    }
    return null;
  }

  releaseAll(): void {
    while (this.#batches.length > 0) this.#releaseFirst();
  }

  #giveBackFirst(): void {
    this.#onStale();
    this.#releaseFirst();
  }

  #releaseFirst(): void {
    const batch = this.#batches.shift();
    if (!batch) return;
    clearTimeout(batch.timer);
    this.length -= batch.runs.length - batch.next;
    this.bytes -= batch.bytes;
    for (const run of batch.runs.slice(batch.next)) run.release();
  }
}
