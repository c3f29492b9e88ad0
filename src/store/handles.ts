// The caller's own connections, described without their packages' types, which a user may not have installed.

/** The part of a `pg` pool that Reprise uses. */
export interface PostgresPool {
  readonly totalCount: number;
  readonly idleCount: number;
  readonly waitingCount: number;
  readonly options: object;
  connect(): Promise<unknown>;
}

/** The part of a `better-sqlite3` database that Reprise names. */
export interface SqliteHandle {
  readonly name: string;
  readonly memory: boolean;
  readonly inTransaction: boolean;
}
