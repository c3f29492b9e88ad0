import { CLAIM_BYTES } from '../../store/queries/jobs/claims.ts';

/**
 * The part of the heap that payload text may use. It is small because parsed payloads, and the copies that a driver
 * makes, take several times the size of the text.
 */
const SHARE_OF_HEAP = 1 / 8;

/** Every queue may hold this much, so that large payloads in other queues never slow one whose payloads are small. */
const OWN_BYTES = 256 * 1024;

/**
 * Bounds the payload text that all the queues of a process hold, from a job's claim until its outcome is committed. No
 * queue may hold more than is left for the others, so queues that all want more end up with equal parts. Each method is
 * given the bytes that the asking queue holds.
 */
export class PayloadBudget {
  #free: number;
  #reserved = 0;
  #claimsInFlight = 0;

  constructor(heapBytes: number) {
    this.#free = heapBytes * SHARE_OF_HEAP;
  }

  allowsClaiming(queueBytes: number): boolean {
    return queueBytes < Math.max(OWN_BYTES, this.#free);
  }

  /**
   * A queue claims jobs in advance only with half of its budget. The other half is kept for jobs that can start at
   * once.
   */
  allowsClaimingAhead(queueBytes: number): boolean {
    return this.allowsClaiming(2 * queueBytes);
  }

  /**
   * Reserves some of the free bytes while `claimWithin` runs. The caller must then call `hold` for the jobs that it
   * got.
   */
  async reserveFor<Claimed>(queueBytes: number, claimWithin: (maxBytes: number) => Promise<Claimed>): Promise<Claimed> {
    const part = (this.#free - this.#reserved - queueBytes) / (2 * ++this.#claimsInFlight);
    const maxBytes = Math.min(Math.floor(Math.max(0, part, OWN_BYTES - queueBytes)), CLAIM_BYTES);
    this.#reserved += maxBytes;
    try {
      return await claimWithin(maxBytes);
    } finally {
      this.#reserved -= maxBytes;
      this.#claimsInFlight--;
    }
  }

  hold(bytes: number): void {
    this.#free -= bytes;
  }

  release(bytes: number): void {
    this.#free += bytes;
  }
}
