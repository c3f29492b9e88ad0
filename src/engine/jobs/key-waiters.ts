import { RepriseError } from '../../core/reprise-error.ts';
import { LockTimeout } from '../../store/driver.ts';
import type { Addition } from '../../store/queries/jobs/addition.ts';
import { findLockedKeys, keyIdentity, type QueueKey } from '../../store/queries/jobs/keys.ts';
import type { Store } from '../../store/store.ts';

/** How long an add waits for the transaction that has locked its key. */
export const KEY_WAIT_MS = 10_000;

/** The pause between two checks of the locked keys. It is longer while other calls are waiting for their first check. */
const RECHECK_MS = 50;
const BUSY_RECHECK_MS = 1000;
const IDLE_MS = 10;

/** These two limits keep each query short, so that it holds its connection only briefly. */
const LISTS_PER_QUERY = 50;
const KEYS_PER_QUERY = 5000;

interface KeyedCall {
  readonly additions: readonly Addition[];
  readonly reject: (error: unknown) => void;
}

/**
 * Holds the adds whose key a caller's open transaction has locked. They wait in memory, and one query at a time
 * checks their keys, so however many there are, they use one connection at most.
 */
export class KeyWaiters<Call extends KeyedCall> {
  readonly #store: Store;
  readonly #resume: (call: Call) => void;
  /** The calls whose keys have not been checked for locks yet. */
  readonly #unchecked = new Set<Call>();
  /** The locked keys, each with the calls that wait for it. The key that was checked longest ago comes first. */
  readonly #locked = new Map<string, { key: QueueKey; calls: Call[] }>();
  readonly #deadlines = new WeakMap<Call, number>();
  #running = false;

  /** `resume` is given each call once none of its keys is locked. */
  constructor(store: Store, resume: (call: Call) => void) {
    this.#store = store;
    this.#resume = resume;
  }

  /** Takes the calls of a batch that timed out on a lock. Those whose keys are free resume at once. */
  check(calls: readonly Call[], timeout: LockTimeout): void {
    for (const call of calls) {
      // The lock may be on something other than a key, and the call must not be repeated for ever.
      if (this.#isLate(call)) call.reject(timeout);
      else this.#unchecked.add(call);
    }
    if (!this.#running) void this.#run();
  }

  /** Takes the call if one of its keys is known to be locked, and says whether it did. */
  joinIfLocked(call: Call): boolean {
    if (this.#locked.size === 0) return false;
    const key = keysOf(call).find(({ queue, name }) => this.#locked.has(keyIdentity(queue, name)));
    if (key) this.#waitFor(key, call);
    return key !== undefined;
  }

  async #run(): Promise<void> {
    this.#running = true;
    let recheckedAt = performance.now();
    while (this.#unchecked.size > 0 || this.#locked.size > 0) {
      const hasUnchecked = this.#unchecked.size > 0;
      try {
        if (performance.now() - recheckedAt >= (hasUnchecked ? BUSY_RECHECK_MS : RECHECK_MS)) {
          await this.#recheckKeys();
          recheckedAt = performance.now();
        } else if (hasUnchecked) await this.#checkCalls();
        else await new Promise((resolve) => setTimeout(resolve, IDLE_MS));
      } catch (error) {
        // The query's own short timeout can fire just after a wait has ended. It is then simply repeated.
        if (!(error instanceof LockTimeout)) this.#rejectAll(error);
      }
    }
    this.#running = false;
  }

  async #checkCalls(): Promise<void> {
    const calls: Call[] = [];
    let keyCount = 0;
    for (const call of this.#unchecked) {
      if (calls.length === LISTS_PER_QUERY || keyCount >= KEYS_PER_QUERY) break;
      if (this.joinIfLocked(call)) this.#unchecked.delete(call);
      else {
        calls.push(call);
        keyCount += call.additions.length;
      }
    }
    const lockedKeys = await findLockedKeys(this.#store, calls.map(keysOf));
    for (const [index, call] of calls.entries()) {
      this.#unchecked.delete(call);
      const key = lockedKeys[index];
      if (key) this.#waitFor(key, call);
      else this.#resume(call);
    }
  }

  async #recheckKeys(): Promise<void> {
    this.#rejectLate();
    const oldest = [...this.#locked].slice(0, LISTS_PER_QUERY);
    const lockedKeys = await findLockedKeys(
      this.#store,
      oldest.map(([, { key }]) => [key]),
    );
    for (const [index, [identity, waiting]] of oldest.entries()) {
      this.#locked.delete(identity);
      if (lockedKeys[index]) this.#locked.set(identity, waiting);
      else for (const call of waiting.calls) this.#afterUnlock(call);
    }
  }

  #afterUnlock(call: Call): void {
    if (call.additions.length === 1) this.#resume(call);
    else this.#unchecked.add(call);
  }

  #waitFor(key: QueueKey, call: Call): void {
    const identity = keyIdentity(key.queue, key.name);
    const waiting = this.#locked.get(identity) ?? { key, calls: [] };
    waiting.calls.push(call);
    this.#locked.set(identity, waiting);
    this.#deadlineOf(call);
  }

  #rejectLate(): void {
    for (const [identity, waiting] of this.#locked) {
      const { key, calls } = waiting;
      waiting.calls = [];
      for (const call of calls) {
        if (this.#isLate(call)) call.reject(stillLocked(key));
        else waiting.calls.push(call);
      }
      if (waiting.calls.length === 0) this.#locked.delete(identity);
    }
  }

  #rejectAll(error: unknown): void {
    for (const call of this.#unchecked) call.reject(error);
    for (const { calls } of this.#locked.values()) for (const call of calls) call.reject(error);
    this.#unchecked.clear();
    this.#locked.clear();
  }

  #isLate(call: Call): boolean {
    return this.#store.now() >= this.#deadlineOf(call);
  }

  /** The time at which a call stops waiting. It is set when this method is first called for that call. */
  #deadlineOf(call: Call): number {
    const deadline = this.#deadlines.get(call) ?? this.#store.now() + KEY_WAIT_MS;
    this.#deadlines.set(call, deadline);
    return deadline;
  }
}

function keysOf({ additions }: KeyedCall): QueueKey[] {
  return additions.flatMap(({ queue, key }) => (key ? [{ queue, name: key.name }] : []));
}

function stillLocked({ queue }: QueueKey): RepriseError {
  return new RepriseError(
    'unavailable',
    `Another transaction has added a job with the same key to the queue "${queue}", and is still open after ` +
      `${KEY_WAIT_MS / 1000} seconds. Nothing was added. Try again when it has ended.`,
  );
}
