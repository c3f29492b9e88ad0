import type pg from 'pg';
import { isConnectionLimit } from './explain-error.ts';

const WAIT_MS = 10_000;

/** How often one more connection is asked for, and how long after a refusal calls still come here first. */
const RETRY_MS = 200;
const LIMIT_MEMORY_MS = 1000;

/** What the queue needs to know of the process's pools. */
export interface Pools {
  readonly all: readonly pg.Pool[];
  /** How many connections are in use for quick work, and how many for slow reads. */
  inUse(): { quick: number; slow: number };
  take(pool: pg.Pool, slow: boolean): Promise<pg.PoolClient>;
  release(client: pg.PoolClient): void;
  /** Called when the pools hold too few connections to keep quick work and slow reads apart. */
  onShortage(): void;
}

interface Waiter {
  readonly slow: boolean;
  readonly resolve: (client: pg.PoolClient) => void;
  readonly reject: (error: unknown) => void;
  readonly deadline: number;
}

/** While the server allows no more connections, calls wait here in order for a connection of any of the pools. */
export class ConnectionQueue {
  readonly #pools: Pools;
  readonly #waiters = new Set<Waiter>();
  #refusal = '';
  #refusedAt = -Infinity;
  #timer: NodeJS.Timeout | undefined;
  #serving = false;
  #opening = false;

  constructor(pools: Pools) {
    this.#pools = pools;
  }

  /** Whether a call must wait here, and not ask the server for a connection of its own. */
  get isActive(): boolean {
    return this.#waiters.size > 0 || performance.now() - this.#refusedAt < LIMIT_MEMORY_MS;
  }

  /** Takes note that the server has refused a connection. Any other error is thrown again. */
  noteRefusal(error: unknown): void {
    if (!isConnectionLimit(error)) throw error;
    this.#refusal = (error as Error).message;
    this.#refusedAt = performance.now();
    const { quick, slow } = this.#pools.inUse();
    const forQuickWork = quick + this.#idleCount();
    if (forQuickWork === 0 || forQuickWork + slow < 2) this.#pools.onShortage();
  }

  wait(slow: boolean): Promise<pg.PoolClient> {
    return new Promise((resolve, reject) => {
      this.#waiters.add({ slow, resolve, reject, deadline: performance.now() + WAIT_MS });
      if (!this.#timer) {
        this.#timer = setInterval(() => this.#retry(), RETRY_MS);
        for (const pool of this.#pools.all) pool.on('release', this.#serveSoon);
      }
      this.#serveSoon();
    });
  }

  /** A pool announces a release just before the connection becomes idle. */
  readonly #serveSoon = (): void => queueMicrotask(() => void this.#serve());

  async #serve(): Promise<void> {
    if (this.#serving) return;
    this.#serving = true;
    for (;;) {
      const pool = this.#pools.all.find(({ idleCount, waitingCount, ending }) => !ending && idleCount > waitingCount);
      const waiter = pool && this.#nextWaiter();
      if (!pool || !waiter) break;
      try {
        const client = await this.#pools.take(pool, waiter.slow);
        if (this.#remove(waiter)) waiter.resolve(client);
        else this.#pools.release(client);
      } catch (error) {
        // The idle connection broke at that moment, and the pool tried to replace it.
        if (!isConnectionLimit(error) && this.#remove(waiter)) waiter.reject(error);
      }
    }
    this.#serving = false;
  }

  /** Slow reads leave one connection for quick work, unless the process has only one. */
  #nextWaiter(): Waiter | undefined {
    const { quick, slow } = this.#pools.inUse();
    const slowMayStart = slow === 0 || quick + this.#idleCount() > 1;
    for (const waiter of this.#waiters) if (slowMayStart || !waiter.slow) return waiter;
    return undefined;
  }

  #retry(): void {
    for (const waiter of this.#waiters) {
      if (waiter.deadline > performance.now()) break;
      this.#remove(waiter);
      waiter.reject(
        new Error(
          `it allows no more connections (${this.#refusal}), and none became free in ${WAIT_MS / 1000} seconds`,
        ),
      );
    }
    this.#serveSoon();
    if (!this.#opening) void this.#openMore();
  }

  /** Opens one connection after another, for as long as calls wait and the server allows it. */
  async #openMore(): Promise<void> {
    this.#opening = true;
    try {
      while (this.#waiters.size > 0) {
        const pool = this.#pools.all.find(canOpenConnection);
        if (!pool) break;
        this.#pools.release(await this.#pools.take(pool, false));
        await new Promise(setImmediate);
      }
    } catch (error) {
      if (isConnectionLimit(error)) this.noteRefusal(error);
      else for (const waiter of this.#waiters) if (this.#remove(waiter)) waiter.reject(error);
    }
    this.#opening = false;
  }

  #idleCount(): number {
    return this.#pools.all.reduce((sum, { idleCount }) => sum + idleCount, 0);
  }

  /** Says whether the call was still waiting. */
  #remove(waiter: Waiter): boolean {
    const wasWaiting = this.#waiters.delete(waiter);
    if (this.#waiters.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      for (const pool of this.#pools.all) pool.off('release', this.#serveSoon);
    }
    return wasWaiting;
  }
}

/** A pool with an idle connection would hand that out, and open none. */
function canOpenConnection({ ending, idleCount, totalCount, options }: pg.Pool): boolean {
  return !ending && idleCount === 0 && totalCount < options.max;
}
