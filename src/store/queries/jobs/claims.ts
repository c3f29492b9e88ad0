import sql, { empty, raw, type Sql } from 'sql-template-tag';
import { PRIORITY } from '../../../core/jobs/job-state.ts';
import { LIMITS } from '../../../core/limits.ts';
import { SCHEMA_VERSION } from '../../migrate.ts';
import { NO_STATEMENT, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { type ClaimedRow, claimedRows, type UsualJob } from './claimed-jobs.ts';
import { IS_CLAIMABLE } from './lanes.ts';

/** The most payload text that one claim takes. */
export const CLAIM_BYTES: number = 2 * LIMITS.largestPayloadBytes;

/**
 * The lease that a claim has on its jobs. Its token is unique, and a later write succeeds only if the job still has
 * that token.
 */
export interface Lease {
  readonly token: number;
  readonly leaseMs: number;
  /** When the lease ends, on the database's clock. */
  until: number;
}

/** Which due jobs a claim asks for. */
export interface ClaimRequest {
  readonly queue: string;
  readonly lanes: readonly number[];
  readonly limit: number;
  /** This job and no other. */
  readonly onlyId?: number;
  /** Only jobs that have lost at most so many leases in a row. */
  readonly mostLosses?: number;
  /** The most payload text to take, though it takes one job of any size. Default: `CLAIM_BYTES`. */
  readonly maxBytes?: number;
  /** How many of the jobs are taken from bulk replays before any live work. */
  readonly replayShare?: number;
  /** What most of the jobs are likely to be. This affects only how quickly they are read. */
  readonly usualJob?: UsualJob;
}

/** A process that does not know the schema must not run jobs. */
const SCHEMA_IS_KNOWN = raw(`not exists (select 1 from reprise_migrations where version > ${SCHEMA_VERSION})`);

/** The largest token of a claim. */
export const LARGEST_TOKEN: number = 2 ** 47;

export function newLease(store: Store, leaseMs: number): Lease {
  return { token: 1 + Math.floor(Math.random() * LARGEST_TOKEN), leaseMs, until: store.now() + leaseMs };
}

/** Counts a lease that holds no job yet from now, so that the time which earlier tries have taken is not lost from it. */
export function restartLease(store: Store, lease: Lease): void {
  lease.until = store.now() + lease.leaseMs;
}

/** The condition that a live row is due and matches the request. It does not check the lane. */
export function isDueFor({ queue, mostLosses }: ClaimRequest, now: number): Sql {
  const fewLosses = mostLosses === undefined ? empty : sql`and losses <= ${mostLosses}`;
  return sql`token = 0 and queue = ${queue} and due_at <= ${now} ${fewLosses}`;
}

/** The condition that this process may run the queue's jobs: it knows the schema, and the queue is not paused. */
export function queueIsOpen(queue: string): Sql {
  return sql`${SCHEMA_IS_KNOWN} and not exists (select 1 from reprise_queues where name = ${queue} and paused = 1)`;
}

/** The start of a statement that leases jobs. Its `where` follows. */
export function takeJobs({ token, until }: Lease, now: number): Sql {
  return sql`update reprise_live set token = ${token}, claimed_at = ${now}, lease_until = ${until}`;
}

/**
 * Returns three statements. The first claims the share reserved for bulk replays, the second claims the earliest due
 * jobs, and the third reads all the claimed jobs. Nothing is claimed if `allowed` is false or the queue is paused.
 */
export function claimStatements(
  store: Store,
  lease: Lease,
  request: ClaimRequest,
  allowed: Sql,
): [Statement, Statement, Statement<ClaimedRow>] {
  const { queue, lanes, limit, onlyId, maxBytes = CLAIM_BYTES, replayShare = 0 } = request;
  const { dialect } = store;
  const now = store.now();
  const take = takeJobs(lease, now);
  const open = sql`${allowed} and ${queueIsOpen(queue)}`;
  const fitting = sql`
    select place from due limit (select coalesce(nullif(cast(${maxBytes} as integer) / max(size), 0), 1) from due)`;
  const takeDue = (from: readonly number[], count: number, places: Sql): Statement => ({
    name: 'claimJobs',
    sql: sql`
      with due as materialized (${dialect.dueJobs(isDueFor(request, now), from, count)})
      ${take} where ${dialect.among(dialect.rowPlace, places)} and ${open}`,
  });
  const read = claimedRows(dialect, lease.token, request.usualJob);
  if (onlyId !== undefined)
    return [
      NO_STATEMENT,
      {
        name: 'claimJobs',
        sql: sql`${take} where id = ${onlyId} and token < 1 and ${IS_CLAIMABLE} and due_at <= ${now} and ${open}`,
      },
      read,
    ];
  if (replayShare === 0) return [NO_STATEMENT, takeDue(lanes, limit, fitting), read];
  const taken = sql`select count(*) from reprise_live where token = ${lease.token} and token <> 0`;
  const rest = sql`select place from (${fitting}) as fitting limit cast(${limit} as integer) - (${taken})`;
  return [takeDue([PRIORITY.bulkReplay], replayShare, fitting), takeDue(lanes, limit, rest), read];
}
