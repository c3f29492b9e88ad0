import { getHeapStatistics } from 'node:v8';

/** A body takes several times its size while it is decoded, checked and written, and the workers need memory too. */
const SHARE_OF_HEAP = 1 / 16;

/** Bulk uploads may fill only this much of the budget, so that single jobs and ordinary batches still find room. */
const BULK_SHARE = 3 / 4;

/** A request whose code has not run for this long is assumed to have been killed, and its bytes are released. */
const ABANDONED_MS = 60_000;

/** A request that holds part of the budget. */
export interface Holder {
  /** The latest time at which its code was known to run. */
  readonly aliveAt: number;
}

/** What a holder asks for. */
export interface Reservation {
  /** The total, including the bytes that the holder has already reserved. */
  readonly bytes: number;
  readonly isBulk: boolean;
}

/**
 * Limits the total bytes of the request bodies that are in memory. One request at a time may exceed the budget, up to
 * its route's own size limit. This lets a body that is larger than the budget be read. It also prevents a deadlock in
 * which partly read bodies all wait for each other's memory.
 */
export class UploadBudget {
  readonly #maxBytes: number;
  readonly #held = new Map<Holder, number>();
  readonly #waiting = new Map<Holder, Reservation & { grant(): void }>();
  #heldBytes = 0;
  #overBudget: Holder | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get hasWaiters(): boolean {
    return this.#waiting.size > 0;
  }

  /**
   * Returns undefined if the bytes are reserved at once. Otherwise it returns a promise that resolves when they are
   * reserved. The promise never settles if the holder is released first.
   */
  reserve(holder: Holder, reservation: Reservation): Promise<void> | undefined {
    this.#releaseAbandoned(holder);
    if (!this.#tryReserve(holder, reservation))
      return new Promise((grant) => this.#waiting.set(holder, { ...reservation, grant }));
    // The one request that may exceed the budget is no longer counted in it, so waiting requests may now fit.
    if (holder === this.#overBudget) this.#grantWaiting();
    return undefined;
  }

  release(holder: Holder): void {
    this.#waiting.delete(holder);
    this.#setHeld(holder, 0);
    if (holder === this.#overBudget) this.#overBudget = undefined;
    this.#grantWaiting();
  }

  #tryReserve(holder: Holder, { bytes, isBulk }: Reservation): boolean {
    if (holder === this.#overBudget) return true;
    const others = this.#heldBytes - (this.#held.get(holder) ?? 0);
    const fits = others + bytes <= this.#maxBytes * (isBulk ? BULK_SHARE : 1);
    if (!fits && this.#overBudget) return false;
    if (!fits) this.#overBudget = holder;
    this.#setHeld(holder, fits ? bytes : 0);
    return true;
  }

  #setHeld(holder: Holder, bytes: number): void {
    this.#heldBytes += bytes - (this.#held.get(holder) ?? 0);
    if (bytes > 0) this.#held.set(holder, bytes);
    else this.#held.delete(holder);
  }

  #grantWaiting(): void {
    for (const [holder, reservation] of this.#waiting) {
      if (!this.#tryReserve(holder, reservation)) continue;
      this.#waiting.delete(holder);
      reservation.grant();
    }
  }

  /** Cloudflare can end a request without running its `finally` blocks, while this object lives on. */
  #releaseAbandoned(asking: Holder): void {
    const oldest = Date.now() - ABANDONED_MS;
    for (const holder of [this.#overBudget, ...this.#held.keys()])
      if (holder && holder !== asking && holder.aliveAt < oldest) this.release(holder);
  }
}

let ofProcess: UploadBudget | undefined;

/** The budget that all the handlers of a process share, as they share its heap. */
export function processUploadBudget(): UploadBudget {
  ofProcess ??= new UploadBudget(getHeapStatistics().heap_size_limit * SHARE_OF_HEAP);
  return ofProcess;
}
