import { type Admitted, admitArrivals, admitNoLongerBlocked } from '../../store/queries/order/arrivals.ts';
import type { Runtime } from '../runtime.ts';
import type { WaitGroup } from '../wait-group.ts';

/**
 * Gives the order keys of new jobs their heads. A process does that at once for the jobs that it has added. Polls and
 * upkeep find the rest, such as those that were added in a caller's transaction.
 */
export class OrderAdmitter {
  readonly #runtime: Runtime;
  /** Null for an instance that does no work in the background. */
  readonly #calls: WaitGroup | null;
  readonly #onAdmitted: (queue: string) => void;
  #admitting = false;
  #hasMore = false;

  constructor(runtime: Runtime, calls: WaitGroup | null, onAdmitted: (queue: string) => void) {
    this.#runtime = runtime;
    this.#calls = calls;
    this.#onAdmitted = onAdmitted;
  }

  /** Admits all arrivals in the background. */
  admitSoon(): void {
    this.#hasMore = true;
    if (this.#admitting || !this.#calls) return;
    this.#admitting = true;
    this.#calls.during(() => this.#admitAll()).catch(this.#runtime.events.report);
  }

  /** Admits some arrivals, and returns true if more may be waiting. It leaves them to `admitSoon` if that is running. */
  async admitSome(): Promise<boolean> {
    if (!this.#admitting) return this.#announce(await admitArrivals(this.#runtime.store));
    this.#hasMore = true;
    return false;
  }

  /** A step of upkeep. Returns true if it has more to do. */
  async step(): Promise<boolean> {
    const [hasMore, unblocked] = await Promise.all([this.admitSome(), admitNoLongerBlocked(this.#runtime.store)]);
    return this.#announce(unblocked) || hasMore;
  }

  async #admitAll(): Promise<void> {
    try {
      while (this.#hasMore) {
        this.#hasMore = false;
        if (this.#announce(await admitArrivals(this.#runtime.store))) this.#hasMore = true;
      }
    } finally {
      this.#admitting = false;
    }
  }

  #announce({ queues, hasMore }: Admitted): boolean {
    for (const queue of queues) this.#onAdmitted(queue);
    return hasMore;
  }
}
