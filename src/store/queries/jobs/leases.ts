import sql, { raw, type Sql } from 'sql-template-tag';
import type { JobState } from '../../../core/jobs/job-state.ts';
import type { StoredStatus } from '../../../core/jobs/status.ts';
import { equalsColumn, equalsInput, inInput } from '../../lookups.ts';
import { idInput, inputOf, integer } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { leasedRows } from './claimed-jobs.ts';
import { CLAIM_BYTES, LARGEST_TOKEN, type Lease, newLease } from './claims.ts';
import { completeState, type Sparse, STATE_COLUMNS, STORED_STATUS } from './job-states.ts';

interface AbandonedJob extends JobState {
  readonly payload: string;
  readonly extras: string | null;
  readonly claimedAt: number;
  /** When the lease that was taken over had ended. */
  readonly leaseUntil: number;
  readonly blame: number | null;
}

/** Whether the token is of a lease under which a lost lease is being recorded. */
export function isTakeover(token: number): boolean {
  return token > LARGEST_TOKEN;
}

/**
 * Takes over the jobs whose lease has expired, so that the caller can record the lost lease. Jobs under the `kept`
 * tokens are left alone.
 */
export async function claimAbandoned(
  store: Store,
  leaseMs: number,
  kept: ReadonlySet<number>,
): Promise<AbandonedJob[]> {
  const now = store.leaseCutoff();
  const expired = await store.rows<{ id: number; token: number; size: number; leaseUntil: number }>({
    sql: sql`select id, token, size, lease_until as "leaseUntil" from reprise_live where token <> 0 and lease_until <= ${now}`,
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
  const lease = newLease(store, leaseMs);
  const token = LARGEST_TOKEN + lease.token;
  const take = sql`
    update reprise_live set token = ${token}, lease_until = ${lease.until}
    where ${inInput('id', 'id')} and token <> 0 and lease_until <= ${now}`;
  const [, jobs] = await store.write([
    { sql: take, input: idInput(ids) },
    leasedRows<Sparse<Omit<AbandonedJob, 'leaseUntil'>>>(
      token,
      sql`${STATE_COLUMNS}, l.queue, l.token, l.blame, l.claimed_at as "claimedAt"`,
    ),
  ]);
  const ends = new Map(expired.map(({ id, leaseUntil }) => [id, leaseUntil]));
  return jobs.map((job) => ({ ...completeState(job), leaseUntil: ends.get(job.id as number) as number }));
}

/**
 * Renews the rows that no other write has locked, and only then waits for the rest. A single write could deadlock with
 * a write of outcomes, which locks the same rows in another order, and would renew nothing while it waited.
 */
export async function renewLeases(store: Store, leases: readonly Pick<Lease, 'token' | 'until'>[]): Promise<void> {
  const { updateLock } = store.dialect;
  const input = inputOf(leases, { token: integer((lease) => lease.token), until: integer((lease) => lease.until) });
  const isLeased = sql`${equalsInput('l.token', 'token')} and l.token <> 0 and l.lease_until <> input.until`;
  const renew = (from: Sql): Promise<unknown> =>
    store.write([
      { name: 'renewLeases', input, sql: sql`update reprise_live as l set lease_until = until from ${from}` },
    ]);
  const unlocked = sql`select l.id, input.until from input join reprise_live l on ${isLeased} ${raw(updateLock)}`;
  if (updateLock) await renew(sql`(${unlocked}) as unlocked where ${equalsColumn('l.id', 'unlocked.id')}`);
  await renew(sql`input where ${isLeased}`);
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
      from reprise_live l left join reprise_entries e on ${equalsColumn('e.id', 'l.id')}
      where ${inInput('l.token', 'id')} and l.token <> 0`,
  });
}
