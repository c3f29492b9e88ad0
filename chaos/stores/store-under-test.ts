import type { FaultKind, Target } from '../faults.ts';
import type { ServeProcess } from '../serve-process.ts';

/** Runs the harness's own SQL. Numbers come back as numbers. */
export type Query = <Row>(sql: string) => Promise<Row[]>;

/** A database made for one run, with the faults that it can have. */
export interface StoreUnderTest {
  /** What it is and where it lives, for the report. */
  readonly description: string;
  readonly query: Query;
  /** Runs statements that give no rows. */
  execute(sql: string): Promise<void>;
  /** The `database` option for one client. */
  addressFor(slot: string): Promise<string>;
  /**
   * SQL that creates the table `chaos_takeovers` and a trigger. The trigger adds a row whenever a job's lease ends
   * without a recorded outcome. The row says how much time the lease had left, by the database's clock.
   */
  readonly takeoverTriggerSql: string;
  /** A query for each table's `name` and `bytes`, its indexes included. */
  readonly tableSizes: string;
  /** The size of the write-ahead log's files. */
  walBytes(): Promise<number>;
  /** Whether nobody can write for all of the next `ms`. */
  stopsWrites(ms: number): Promise<boolean>;
  faults(processes: readonly ServeProcess[], library: Target & { readonly slot: string }): FaultKind[];
}

/** The trigger's condition. An outcome or an operator's action raises the version; a claim does not. */
export const TAKEN_OVER = 'old.token <> 0 and new.token <> old.token and new.version = old.version';

export const TAKEOVERS_TABLE = 'create table chaos_takeovers (job_id bigint not null, lease_left_ms bigint not null)';
