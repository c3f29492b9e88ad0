/** The part of a busy queue's claims that goes to its bulk replays. */
const SHARE = 0.1;

/** Bulk replays go behind live work. This gives them a share of each claim, so that they move however busy the queue is. */
export class ReplayShare {
  /** Whether entries of a bulk replay may be waiting for a worker. While none are, claims do not look for them first. */
  waiting = false;
  /** The part of a job that earlier claims still owe. */
  #owed: number;

  /** It starts at a random part, so that a process which claims only a few jobs and ends also gives its share. */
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
