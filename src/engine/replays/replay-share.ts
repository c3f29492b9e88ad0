/** Bulk replays get a tenth of the jobs that a busy queue claims. */
const SHARE = 0.1;

/**
 * Bulk replays have the lowest priority. This reserves a share of each claim for them, so that they make progress even
 * in a busy queue.
 */
export class ReplayShare {
  /** Whether entries of a bulk replay may be waiting for a worker. While none are, claims do not look for them first. */
  waiting = false;
  /** The fraction of a job that was left over when the share of earlier claims was rounded down. */
  #owed: number;

  /**
   * The fraction starts at a random value, so that short-lived processes which claim only a few jobs still give replays
   * their share on average.
   */
  constructor(random: number) {
    this.#owed = random;
  }

  /** How many of a claim's jobs are taken from bulk replays before any live work. */
  of(limit: number): number {
    if (!this.waiting) return 0;
    this.#owed += limit * SHARE;
    const share = Math.floor(this.#owed);
    this.#owed -= share;
    return share;
  }
}
