import { LIMITS } from '../core/limits.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Holder, UploadBudget } from './upload-budget.ts';

/**
 * The memory that is counted for each job in addition to its payload. A small body of many tiny jobs takes far more
 * memory than its size.
 */
export const JOB_OVERHEAD_BYTES = 128;

/** A body of up to this size takes nothing from the budget, and never waits. */
const FREE_BYTES = LIMITS.requestBytes;

/** A body that is known to stay within this size is not a bulk upload. */
const ORDINARY_BYTES = 2 * LIMITS.defaultPayloadBytes;

/**
 * A request reserves at most this many times the bytes that have arrived, in addition to those bytes. Otherwise a
 * client could take the whole budget by declaring a large Content-Length and sending almost nothing.
 */
const MAX_RESERVE_FACTOR = 15;

const MAX_WAIT_SECONDS = 15;

/**
 * While other requests wait for memory, a client must send `PROGRESS_SHARE` of its reservation within this many
 * seconds, again and again, or its request is refused.
 */
const PROGRESS_SECONDS = 5;
const PROGRESS_SHARE = 1 / 20;

/** What an upload is waiting for, and how to end that wait. */
interface Wait {
  readonly on: 'budget' | 'sender';
  reject(error: RepriseError): void;
}

/** One request's part of the upload budget, from the first byte of its body until it is answered. */
export class Upload implements Holder {
  aliveAt = 0;
  readonly #budget: UploadBudget;
  #used = 0;
  #reserved: number = FREE_BYTES;
  #usedAtProgress = 0;
  #secondsWithoutProgress = 0;
  #secondsWaited = 0;
  #wait: Wait | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(budget: UploadBudget) {
    this.#budget = budget;
  }

  /**
   * Counts bytes that the request is about to keep in memory. `toCome` is how many more will follow, or null if that
   * is not known. If there is no room yet, it gives a promise, which rejects with `busy` if none is found in time.
   */
  use(bytes: number, toCome: number | null): Promise<void> | undefined {
    this.#used += bytes;
    if (this.#used - this.#usedAtProgress >= this.#reserved * PROGRESS_SHARE) {
      this.#usedAtProgress = this.#used;
      this.#secondsWithoutProgress = 0;
    }
    if (this.#used <= this.#reserved) return undefined;

    // Memory is reserved for the bytes that are still to come, so that a body which has started can finish. Otherwise
    // many partly read bodies could fill the budget, and none could finish.
    this.#reserved = this.#used + Math.min(toCome ?? this.#used, MAX_RESERVE_FACTOR * this.#used);
    this.aliveAt = Date.now();
    this.#timer ??= setInterval(() => this.#countSecond(), 1000);
    const isBulk = toCome === null || this.#used + toCome > ORDINARY_BYTES;
    const granted = this.#budget.reserve(this, { bytes: this.#reserved, isBulk });
    return granted && this.#waitOn('budget', granted);
  }

  /** Waits for the sender's next bytes. It rejects with `busy` if the sender is too slow while others need the room. */
  receive<Next>(next: Next | Promise<Next>): Next | Promise<Next> {
    return this.#timer === undefined ? next : this.#waitOn('sender', next);
  }

  release(): void {
    if (this.#timer === undefined) return;
    clearInterval(this.#timer);
    this.#budget.release(this);
  }

  async #waitOn<Value>(on: Wait['on'], value: Value | Promise<Value>): Promise<Value> {
    try {
      return await new Promise<Value>((resolve, reject) => {
        this.#wait = { on, reject };
        Promise.resolve(value).then(resolve, reject);
      });
    } finally {
      this.#wait = undefined;
    }
  }

  /** Counts timer ticks instead of reading a clock, so that a blocked event loop is not mistaken for a slow client. */
  #countSecond(): void {
    this.aliveAt = Date.now();
    const wait = this.#wait;
    if (wait?.on === 'budget' && ++this.#secondsWaited >= MAX_WAIT_SECONDS)
      wait.reject(busy('The server has no memory free for this request body, as it is reading other large ones.'));
    if (wait?.on === 'sender' && ++this.#secondsWithoutProgress >= PROGRESS_SECONDS && this.#budget.hasWaiters)
      wait.reject(busy('The request body arrived too slowly while other requests were waiting for its memory.'));
  }
}

function busy(problem: string): RepriseError {
  return new RepriseError('busy', `${problem} Nothing was stored. Send it again.`);
}
