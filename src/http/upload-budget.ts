import { getHeapStatistics } from 'node:v8';

/** A body takes several times its size while it is decoded, checked and written, and the workers need memory too. */
const SHARE_OF_HEAP = 1 / 16;

/** Bulk uploads may fill only this much of the budget, so that single jobs and ordinary batches still find room. */
const BULK_SHARE = 3 / 4;

/** A holder that has shown no sign of life for this long will never release its bytes. */
const ABANDONED_MS = 60_000;

/** A request that holds part of the budget. */
export interface Holder {
  /** The latest time at which its code was known to run. */
  readonly aliveAt: number;
}

/** What a holder asks for. */
export interface Reservation {
  /** In all, including what it holds already. */
  readonly bytes: number;
  readonly isBulk: boolean;
}

/**
 * Bounds the bytes of the request bodies that are in memory. One request at a time may go outside the budget, up to
 * its route's own limit. So a body that is larger than the budget can be read, and bodies that have each been read in
 * part cannot all be waiting for one another.
 */
export class UploadBudget {
  readonly #maxBytes: number;
  readonly #held = new Map<Holder, number>();
  readonly #waiting = new Map<Holder, Reservation & { grant(): void }>();
  #heldBytes = 0;
  #outside: Holder | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get hasWaiters(): boolean {
    return this.#waiting.size > 0;
  }

  /** Gives nothing if there is room now. Otherwise the promise resolves when there is, unless `release` comes first. */
  reserve(holder: Holder, reservation: Reservation): Promise<void> | undefined {
    this.#releaseAbandoned(holder);
    if (!this.#tryReserve(holder, reservation))
      return new Promise((grant) => this.#waiting.set(holder, { ...reservation, grant }));
    // A holder that has moved outside the budget has left room in it.
    if (holder === this.#outside) this.#grantWaiting();
    return undefined;
  }

  release(holder: Holder): void {
    this.#waiting.delete(holder);
    this.#setHeld(holder, 0);
    if (holder === this.#outside) this.#outside = undefined;
    this.#grantWaiting();
  }

  #tryReserve(holder: Holder, { bytes, isBulk }: Reservation): boolean {
    if (holder === this.#outside) return true;
    const others = this.#heldBytes - (this.#held.get(holder) ?? 0);
    const fits = others + bytes <= this.#maxBytes * (isBulk ? BULK_SHARE : 1);
    if (!fits && this.#outside) return false;
    if (!fits) this.#outside = holder;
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
    for (const holder of [this.#outside, ...this.#held.keys()])
      if (holder && holder !== asking && holder.aliveAt < oldest) this.release(holder);
  }
}

let ofProcess: UploadBudget | undefined;

/** The budget that all the handlers of a process share, as they share its heap. */
export function processUploadBudget(): UploadBudget {
  ofProcess ??= new UploadBudget(getHeapStatistics().heap_size_limit * SHARE_OF_HEAP);
  return ofProcess;
}
