import pg from 'pg';

/** The part of a `pg` pool that Reprise uses. */
export interface PostgresPool {
  readonly totalCount: number;
  readonly idleCount: number;
  readonly waitingCount: number;
  readonly options: object;
  connect(): Promise<unknown>;
}

const OWN_POOL_SIZE = 10;
const SPARE_POOL_SIZE = 2;
export const CONNECT_TIMEOUT_MS = 5000;

/** Where connections come from: a pool of Reprise's own, or the caller's. */
export class Connections {
  /** For a connection outside any pool. */
  readonly config: pg.ClientConfig;
  readonly #callers: pg.Pool | null;
  readonly #own: pg.Pool;

  constructor(source: string | PostgresPool) {
    this.#callers = typeof source === 'string' ? null : (source as pg.Pool);
    // A pool hides its password from a spread.
    const given = this.#callers ? { ...this.#callers.options, password: this.#callers.options.password } : null;
    this.config = {
      ...(given ?? { connectionString: source as string, fallback_application_name: 'reprise' }),
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
    };
    this.#own = new pg.Pool({
      ...this.config,
      min: 0,
      max: given ? SPARE_POOL_SIZE : OWN_POOL_SIZE,
      allowExitOnIdle: true,
    });
    // The pool drops an idle connection that breaks, and that is all there is to do.
    this.#own.on('error', () => {});
  }

  /** When the caller's pool is full, its holders may be waiting for Reprise, so a spare connection steps in. */
  take(): Promise<pg.PoolClient> {
    const pool = this.#callers;
    const hasRoom = pool && pool.options.max - pool.totalCount + pool.idleCount > pool.waitingCount;
    return (hasRoom ? pool : this.#own).connect();
  }

  /** The caller's pool stays open. */
  close(): Promise<void> {
    return this.#own.end();
  }
}
