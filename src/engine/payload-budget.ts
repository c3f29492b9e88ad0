import { CLAIM_BYTES } from '../store/queries/claims.ts';

/** Parsed payloads, and the copies that a driver makes, take several times the size of their text. */
const SHARE_OF_HEAP = 1 / 8;

/** Bounds the payload text that all the workers of a process hold, from a job's claim until its outcome is committed. */
export class PayloadBudget {
  readonly #limit: number;
  #held = 0;
  #reserved = 0;
  #claimsInFlight = 0;

  constructor(heapBytes: number) {
    this.#limit = heapBytes * SHARE_OF_HEAP;
  }

  /** While it is, a worker claims only if it holds no job at all, so that no queue stands still. */
  get isFull(): boolean {
    return this.#held >= this.#limit;
  }

  /** Half of the budget is kept for jobs that can start at once. */
  get allowsClaimingAhead(): boolean {
    return this.#held < this.#limit / 2;
  }

  /** Makes a claim with a part of the bytes that are left, and counts the jobs that it gets. */
  async claim<Claimed extends { readonly jobs: readonly { readonly payload: string }[] }>(
    claimWithin: (maxBytes: number) => Promise<Claimed>,
  ): Promise<Claimed> {
    const left = Math.max(0, this.#limit - this.#held - this.#reserved);
    const maxBytes = Math.min(Math.floor(left / (2 * ++this.#claimsInFlight)), CLAIM_BYTES);
    this.#reserved += maxBytes;
    try {
      const claimed = await claimWithin(maxBytes);
      for (const { payload } of claimed.jobs) this.#held += payload.length;
      return claimed;
    } finally {
      this.#reserved -= maxBytes;
      this.#claimsInFlight--;
    }
  }

  /** Takes note that a claimed job's outcome is committed. */
  free(payload: string): void {
    this.#held -= payload.length;
  }
}
