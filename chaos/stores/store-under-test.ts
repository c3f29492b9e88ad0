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
   * Creates the table `chaos_takeovers`, and a trigger that adds a row whenever a job leaves a claim other than by
   * a recorded outcome, with the time that the lease still had on the database's own clock.
   */
  readonly takeoverWitness: string;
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
