import { LRUCache } from 'lru-cache';

/** Counting starts again after this many failures. */
const WINDOW = 500;
/** A reply is frequent when it has this many of them. That is more than the retries of one job usually make. */
const FREQUENT = 20;

interface Window {
  total: number;
  readonly byCause: Map<string, number>;
}

/** Finds the replies that keep recurring among those that a catch-all cause takes. */
export class FrequentReplies {
  readonly #windows = new LRUCache<string, Window>({ max: 200 });

  /** Counts failures with this cause, and returns whether its reply is frequent now. */
  count(catchAllId: string, causeId: string, failures: number): boolean {
    let window = this.#windows.get(catchAllId);
    if (!window || window.total >= WINDOW) {
      window = { total: 0, byCause: new Map() };
      this.#windows.set(catchAllId, window);
    }
    const count = (window.byCause.get(causeId) ?? 0) + failures;
    window.total += failures;
    window.byCause.set(causeId, count);
    return count >= FREQUENT;
  }
}
