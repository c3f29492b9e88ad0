import sql, { raw, type Sql } from 'sql-template-tag';
import type { JobState } from '../../core/job-state.ts';
import { LIMITS } from '../../core/limits.ts';
import type { StoredStatus } from '../../core/status.ts';
import { idInput, inputOf, integer, queueInput, type Statement } from '../statement.ts';
import type { Store } from '../store.ts';
import { STATE_COLUMNS, STORED_STATUS } from './job-states.ts';
import { ORDINARY_LANES, SUSPECT_LANE } from './lanes.ts';

/** The most payload text that one claim takes. */
export const CLAIM_BYTES: number = 2 * LIMITS.largestPayloadBytes;

/** A claim's hold on its jobs. The token is unique to the claim, and every later write is checked against it. */
export interface Lease {
  readonly token: number;
  readonly until: number;
}

export interface ClaimedJob extends JobState {
  readonly payload: string;
  readonly createdAt: number;
}

export function newLease(store: Store, leaseMs: number): Lease {
  return { token: 1 + Math.floor(Math.random() * 2 ** 47), until: store.now() + leaseMs };
}

/** Takes up to `limit` of a queue's due jobs, in the order they should run. A paused queue gives none. */
export async function claimJobs(
  store: Store,
  lease: Lease,
  { queue, limit, suspects }: { queue: string; limit: number; suspects: boolean },
): Promise<ClaimedJob[]> {
  const now = store.now();
  const due = store.dialect.dueJobs(queue, suspects ? [SUSPECT_LANE] : ORDINARY_LANES, now, limit);
  const take = sql`
    with due as materialized (${due})
    update reprise_live set token = ${lease.token}, claimed_at = ${now}, lease_until = ${lease.until}
    where id in (select id from due limit (select coalesce(${raw(String(CLAIM_BYTES))} / max(size), 0) from due))
      and not exists (select 1 from reprise_queues where name = ${queue} and paused = 1)`;
  const [, jobs] = await store.write([{ sql: take }, heldBy<ClaimedJob>(lease, sql`j.created_at as "createdAt"`)]);
  return jobs.sort((a, b) => a.priority - b.priority || (a.dueAt ?? 0) - (b.dueAt ?? 0) || a.id - b.id);
}

export interface AbandonedJob extends JobState {
  readonly payload: string;
  readonly claimedAt: number;
}

/** Takes over jobs whose lease has run out, other than those under the `kept` tokens, so as to record the loss. */
export async function claimAbandoned(store: Store, lease: Lease, kept: ReadonlySet<number>): Promise<AbandonedJob[]> {
  const now = store.now();
  const expired = await store.rows<{ id: number; token: number; size: number }>({
    sql: sql`select id, token, size from reprise_live where token <> 0 and lease_until <= ${now}`,
  });
  let bytes = 0;
  const ids = expired
    .filter(({ token }) => !kept.has(token))
    .slice(0, 1000)
    .filter(({ size }) => {
      bytes += size;
      return bytes <= CLAIM_BYTES;
    })
    .map(({ id }) => id);
  if (ids.length === 0) return [];
  const take = sql`
    update reprise_live set token = ${lease.token}, lease_until = ${lease.until}
    where id in (select id from input) and token <> 0 and lease_until <= ${now}`;
  const [, jobs] = await store.write([
    { sql: take, input: idInput(ids) },
    heldBy<AbandonedJob>(lease, sql`l.claimed_at as "claimedAt"`),
  ]);
  return jobs;
}

export async function renewLeases(store: Store, leases: readonly Lease[]): Promise<void> {
  const input = inputOf(leases, { token: integer((lease) => lease.token), until: integer((lease) => lease.until) });
  const renew = sql`
    update reprise_live as l set lease_until = input.until from input where l.token = input.token and l.token <> 0`;
  await store.write([{ sql: renew, input }]);
}

/** The jobs that the tokens still hold, with the status that an operator may have changed. */
export function readLeased(
  store: Store,
  tokens: readonly number[],
): Promise<{ id: number; token: number; status: StoredStatus }[]> {
  return store.rows({
    input: idInput(tokens),
    sql: sql`
      select l.id, l.token, ${STORED_STATUS} as status
      from reprise_live l left join reprise_entries e on e.id = l.id
      where l.token in (select id from input) and l.token <> 0`,
  });
}

/** When each of the queues next has an ordinary job due, and a suspect. Paused queues are left out. */
export async function readNextDue(
  store: Store,
  queues: readonly string[],
): Promise<{ queue: string; ordinary: number; suspect: number }[]> {
  const firstOfLane = [...ORDINARY_LANES, SUSPECT_LANE].map(
    (lane) =>
      `(select min(due_at) from reprise_live where token = 0 and queue = input.queue and lane = ${lane}) as lane${lane}`,
  );
  const rows = await store.rows<{ queue: string } & Record<`lane${number}`, number | null>>({
    input: queueInput(queues),
    sql: sql`
      select input.queue, ${raw(firstOfLane.join(', '))} from input
      where not exists (select 1 from reprise_queues where name = input.queue and paused = 1)`,
  });
  return rows.map((row) => ({
    queue: row.queue,
    ordinary: Math.min(...ORDINARY_LANES.map((lane) => row[`lane${lane}`] ?? Infinity)),
    suspect: row[`lane${SUSPECT_LANE}`] ?? Infinity,
  }));
}

function heldBy<Job>({ token }: Lease, extraColumn: Sql): Statement<Job> {
  return {
    sql: sql`
      select ${STATE_COLUMNS}, j.payload, ${extraColumn}
      from reprise_live l join reprise_jobs j on j.id = l.id left join reprise_entries e on e.id = l.id
      where l.token = ${token} and l.token <> 0`,
  };
}
