import sql, { raw, type Sql } from 'sql-template-tag';
import type { JobState } from '../../core/job-state.ts';
import { LIMITS } from '../../core/limits.ts';
import type { Statement } from '../statement.ts';
import type { Store } from '../store.ts';
import { completeState, type Sparse, STATE_COLUMNS } from './job-states.ts';

/** The most payload text that one claim takes. */
export const CLAIM_BYTES: number = 2 * LIMITS.largestPayloadBytes;

/** A claim's hold on its jobs. The token is unique to the claim, and every later write is checked against it. */
export interface Lease {
  readonly token: number;
  readonly until: number;
}

/** Which due jobs a claim asks for. */
export interface ClaimRequest {
  readonly queue: string;
  readonly lanes: readonly number[];
  readonly limit: number;
  /** This job and no other. */
  readonly onlyId?: number;
}

export interface ClaimedJob extends JobState {
  readonly payload: string;
  readonly createdAt: number;
  /** JSON left by the last `Snooze` of an earlier attempt. */
  readonly earlierState: string | null;
  readonly extras: string | null;
}

export function newLease(store: Store, leaseMs: number): Lease {
  return { token: 1 + Math.floor(Math.random() * 2 ** 47), until: store.now() + leaseMs };
}

/** Takes a queue's first due jobs if `allowed` holds and the queue is not paused, and then reads them. */
export function claimStatements(
  store: Store,
  lease: Lease,
  request: ClaimRequest,
  allowed: Sql,
): [Statement, Statement<Sparse<ClaimedJob>>] {
  const { queue, lanes, limit, onlyId } = request;
  const now = store.now();
  const take = sql`update reprise_live set token = ${lease.token}, claimed_at = ${now}, lease_until = ${lease.until}`;
  const open = sql`${allowed} and not exists (select 1 from reprise_queues where name = ${queue} and paused = 1)`;
  const withinBytes = sql`select place from due limit (select coalesce(${raw(String(CLAIM_BYTES))} / max(size), 0) from due)`;
  const claim =
    onlyId === undefined
      ? sql`
        with due as materialized (${store.dialect.dueJobs(queue, lanes, now, limit)})
        ${take} where ${store.dialect.among(store.dialect.rowPlace, withinBytes)} and ${open}`
      : sql`${take} where id = ${onlyId} and token < 1 and due_at <= ${now} and ${open}`;
  const columns = sql`null as queue, null as token, j.created_at as "createdAt", e.snooze_state as "earlierState"`;
  return [{ sql: claim }, heldBy<ClaimedJob>(lease, columns)];
}

/** The jobs that a claim has read, in the order that they are to run. */
export function toClaimed(rows: Sparse<ClaimedJob>[], { token }: Lease, { queue }: ClaimRequest): ClaimedJob[] {
  return rows
    .map((row) => {
      row.queue = queue;
      row.token = token;
      return completeState(row);
    })
    .sort((a, b) => a.priority - b.priority || (a.dueAt ?? 0) - (b.dueAt ?? 0) || a.id - b.id);
}

/** The state and payload of the jobs under a lease. One that has never moved has no entry to look for. */
export function heldBy<Job>({ token }: Lease, extraColumns: Sql): Statement<Sparse<Job>> {
  return {
    sql: sql`
      select l.id, ${STATE_COLUMNS}, j.payload, j.extras, ${extraColumns}
      from (select *, case when version > 0 then id end as entry_id from reprise_live) l
        join reprise_jobs j on j.id == l.id left join reprise_entries e on e.id == l.entry_id
      where l.token = ${token} and l.token <> 0`,
  };
}
