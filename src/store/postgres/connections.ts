import pg from 'pg';
import { type Mode, mayBeSlow } from '../driver.ts';
import type { PostgresPool } from '../handles.ts';
import { ConnectionQueue } from './connection-queue.ts';
import { findPrimary } from './find-primary.ts';
import { SelfClosingClient } from './self-closing-client.ts';
import { splitHosts, withExplicitTls } from './server-urls.ts';

const QUICK_CONNECTIONS = 8;
const SCAN_CONNECTIONS = 4;
/**
 * When the caller gives a pool, Reprise opens at most this many extra connections for quick work, and as many for
 * scans.
 */
const SPARE_CONNECTIONS = 2;
const CONNECT_TIMEOUT_MS = 5000;

/** Where connections come from: pools of Reprise's own, or the caller's. */
export class Connections {
  /** The settings for a connection outside any pool. The URL is updated when another host becomes the primary. */
  readonly config: pg.ClientConfig;
  readonly #callers: pg.Pool | null;
  readonly #quick: pg.Pool;
  /**
   * Scans have their own pool, so that slow searches cannot take the connections needed to add jobs and record
   * outcomes.
   */
  readonly #scans: pg.Pool;
  readonly #waiting = new Set<Promise<unknown>>();
  readonly #inUse = { quick: new Set<pg.PoolClient>(), slow: new Set<pg.PoolClient>() };
  readonly #queue: ConnectionQueue;
  /** One for each host of the database URL. */
  readonly #urls: readonly string[];
  /** With several hosts, the search for the primary. It is made again after a connection has failed. */
  #primary: Promise<void> | null = null;
  #isSearching = false;

  /** `onShortage` is called when the server refuses a connection that the pools cannot do without. */
  constructor(source: string | PostgresPool, onShortage: () => void) {
    this.#callers = typeof source === 'string' ? null : (source as pg.Pool);
    this.#urls = typeof source === 'string' ? splitHosts(source).map((url) => withExplicitTls(url, process.env)) : [];
    // A pool's `password` option is not enumerable, so a spread does not copy it.
    const given = this.#callers ? { ...this.#callers.options, password: this.#callers.options.password } : null;
    this.config = {
      ...(given ?? { connectionString: this.#urls[0], fallback_application_name: 'reprise' }),
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
    };
    this.#quick = this.#openPool(given ? SPARE_CONNECTIONS : QUICK_CONNECTIONS);
    this.#scans = this.#openPool(given ? SPARE_CONNECTIONS : SCAN_CONNECTIONS);
    this.#queue = new ConnectionQueue({
      all: [...(this.#callers ? [this.#callers] : []), this.#quick, this.#scans],
      inUse: () => ({ quick: this.#inUse.quick.size, slow: this.#inUse.slow.size }),
      take: (pool, slow) => this.#takeFrom(pool, slow),
      release: (client) => this.release(client, false),
      onShortage,
    });
  }

  /** Gives a connection, which must be given back with `release`. */
  take(mode: Mode): Promise<pg.PoolClient> {
    const slow = mayBeSlow(mode);
    const take = (): Promise<pg.PoolClient> =>
      this.#queue.isActive ? this.#queue.wait(slow) : this.#takeFromUsualPool(slow);
    const taking = this.#urls.length > 1 ? this.#followPrimary().then(take) : take();
    const served = (): void => void this.#waiting.delete(taking);
    this.#waiting.add(taking);
    taking.then(served, () => {
      served();
      this.#forgetPrimary();
    });
    return taking;
  }

  release(client: pg.PoolClient, broken: boolean): void {
    this.#inUse.quick.delete(client);
    this.#inUse.slow.delete(client);
    if (broken) this.#forgetPrimary();
    client.release(broken);
  }

  /** Whether nobody but Reprise uses the connection. */
  owns(client: pg.PoolClient): boolean {
    return client instanceof SelfClosingClient;
  }

  /** The caller's pool stays open. */
  async close(): Promise<void> {
    // Wait for pending requests first, because a pool that is ending never answers them.
    await Promise.allSettled(this.#waiting);
    await Promise.all([this.#quick.end(), this.#scans.end()]);
  }

  #followPrimary(): Promise<void> {
    this.#primary ??= this.#searchForPrimary();
    return this.#primary;
  }

  async #searchForPrimary(): Promise<void> {
    this.#isSearching = true;
    try {
      // The host in use is asked first, so that one broken connection does not move the process to another.
      const current = this.config.connectionString as string;
      const url = await findPrimary([current, ...this.#urls.filter((other) => other !== current)], this.config);
      for (const config of [this.config, this.#quick.options, this.#scans.options]) config.connectionString = url;
    } finally {
      this.#isSearching = false;
    }
  }

  #forgetPrimary(): void {
    if (!this.#isSearching) this.#primary = null;
  }

  async #takeFromUsualPool(slow: boolean): Promise<pg.PoolClient> {
    try {
      const client = await this.#takeFrom(this.#usualPool(slow), slow);
      if (!slow || !this.#queue.isActive) return client;
      // The limit was reached meanwhile, so quick work may need this connection.
      this.release(client, false);
    } catch (error) {
      this.#queue.noteRefusal(error);
    }
    return this.#queue.wait(slow);
  }

  /**
   * Chooses the pool to take a connection from. If the caller's pool is full, one of Reprise's own is used, because the
   * code that holds the caller's connections may itself be waiting for Reprise.
   */
  #usualPool(slow: boolean): pg.Pool {
    const pool = this.#callers;
    const hasRoom = pool && !pool.ending && pool.options.max - pool.totalCount + pool.idleCount > pool.waitingCount;
    if (hasRoom) return pool;
    return slow ? this.#scans : this.#quick;
  }

  async #takeFrom(pool: pg.Pool, slow: boolean): Promise<pg.PoolClient> {
    const client = await (pool === this.#callers ? connectInTime(pool) : pool.connect());
    this.#inUse[slow ? 'slow' : 'quick'].add(client);
    return client;
  }

  #openPool(max: number): pg.Pool {
    const pool = new pg.Pool({ Client: SelfClosingClient, ...this.config, min: 0, max, allowExitOnIdle: true });
    // The pool itself drops an idle connection that breaks.
    return pool.on('error', () => this.#forgetPrimary());
  }
}

/** By default, a pool waits for ever for a server that does not answer. */
function connectInTime(pool: pg.Pool): Promise<pg.PoolClient> {
  return new Promise((resolve, reject) => {
    let late = false;
    const timer = setTimeout(() => {
      late = true;
      reject(new Error(`no connection in ${CONNECT_TIMEOUT_MS / 1000} seconds`));
    }, CONNECT_TIMEOUT_MS);
    pool
      .connect()
      .then((client) => (late ? client.release() : resolve(client)), reject)
      .finally(() => clearTimeout(timer));
  });
}
