import { formatId } from '../../core/id.ts';
import type { Move } from '../../core/jobs/job-state.ts';
import { PeriodicTask } from '../../core/periodic-task.ts';
import { hasCode, RepriseError } from '../../core/reprise-error.ts';
import { readEndings } from '../../store/queries/jobs/endings.ts';
import type { Store } from '../../store/store.ts';
import { resultOf } from './result-of.ts';

/** A poll waits at least this many times as long as the last one took, so that many waiters cannot fill the database's time. */
const POLL_WAIT_FACTOR = 10;
const LONGEST_POLL_MS = 2000;

/** Each job may bring its logs and its result, so this bounds the size of one reply. */
const IDS_PER_QUERY = 1000;

interface Waiter {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** When to stop waiting. */
export interface WaitLimits {
  readonly timeout?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

/**
 * The calls that wait for the results of one queue's jobs. One poll serves them all. A job that ends in this process is
 * read at once.
 */
export class ResultWaiters {
  readonly #store: Store;
  readonly #queue: string;
  readonly #pollMs: number;
  readonly #waiting = new Map<number, Set<Waiter>>();
  /** The jobs to read without waiting for the next poll. */
  readonly #urgent = new Set<number>();
  readonly #task: PeriodicTask;
  #pollAt = 0;
  /** The error of the latest read, if it failed. */
  #outage: unknown;

  constructor(store: Store, queue: string, pollMs: number, report: (error: unknown) => void) {
    this.#store = store;
    this.#queue = queue;
    this.#pollMs = pollMs;
    this.#task = new PeriodicTask(() => this.#poll(), report);
  }

  /** Resolves to the job's result. With a timeout of 0, the job is read once. */
  async wait(id: number, { timeout, signal }: WaitLimits): Promise<unknown> {
    signal?.throwIfAborted();
    let waiter!: Waiter;
    const result = new Promise((resolve, reject) => {
      waiter = { resolve, reject };
    });
    const onAbort = (): void => waiter.reject(signal?.reason);
    const timer = timeout ? setTimeout(() => waiter.reject(this.#timedOut(id)), timeout) : undefined;
    signal?.addEventListener('abort', onAbort);
    if (this.#waiting.size === 0) this.#pollAt = performance.now() + this.#pollMs;
    const waiters = (this.#waiting.get(id) ?? new Set()).add(waiter);
    this.#waiting.set(id, waiters);
    if (timeout === 0) this.#read([id]).then(() => waiter.reject(this.#timedOut(id)), waiter.reject);
    else this.#urgent.add(id);
    this.#task.start({ keepsAlive: true });
    try {
      return await result;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
      waiters.delete(waiter);
      if (waiters.size === 0) this.#waiting.delete(id);
      if (this.#waiting.size === 0) void this.#task.stop();
    }
  }

  /** Takes note of a change that this process has committed. */
  observe({ from, to }: Move): void {
    if ((to && to.dueAt !== null) || !this.#waiting.has(from.id)) return;
    this.#urgent.add(from.id);
    this.#task.runWithin(0);
  }

  /** Gives their results to the calls whose jobs have ended. */
  async readAll(): Promise<void> {
    await this.#read([...this.#waiting.keys()]);
  }

  /** Rejects the calls that are still waiting. */
  close(): void {
    this.#rejectAll(new RepriseError('closed', 'Reprise was closed before the job had ended.'));
  }

  async #poll(): Promise<number> {
    const startedAt = performance.now();
    const readsAll = startedAt >= this.#pollAt;
    const ids = [...(readsAll ? this.#waiting.keys() : this.#urgent)];
    this.#urgent.clear();
    try {
      await this.#read(ids);
      this.#outage = undefined;
    } catch (error) {
      if (hasCode(error, 'unavailable')) this.#outage = error;
      else this.#rejectAll(error);
    }
    const now = performance.now();
    if (readsAll)
      this.#pollAt = now + Math.max(this.#pollMs, Math.min(POLL_WAIT_FACTOR * (now - startedAt), LONGEST_POLL_MS));
    return this.#pollAt - now;
  }

  async #read(ids: readonly number[]): Promise<void> {
    for (let start = 0; start < ids.length; start += IDS_PER_QUERY) {
      for (const ending of await readEndings(this.#store, ids.slice(start, start + IDS_PER_QUERY), this.#queue)) {
        for (const { resolve, reject } of this.#waiting.get(ending.id) ?? []) {
          try {
            resolve(resultOf(ending, this.#queue));
          } catch (error) {
            reject(error);
          }
        }
      }
    }
  }

  #rejectAll(error: unknown): void {
    for (const waiters of this.#waiting.values()) for (const { reject } of waiters) reject(error);
  }

  #timedOut(id: number): RepriseError {
    const message = `${formatId('job', id)} did not end in time. It has not been cancelled, and may still succeed.`;
    return new RepriseError('timed_out', message, { cause: this.#outage });
  }
}
