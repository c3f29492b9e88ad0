import sql from 'sql-template-tag';
import type { JobState } from '../../../core/jobs/job-state.ts';
import type { Refusal } from '../../../core/pull/pull-replies.ts';
import type { Receipt } from '../../../core/pull/receipt.ts';
import type { QueueDefinition } from '../../../core/queues/queue-definition.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { type Column, idInput, inputOf, integer, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { completeState, type Sparse, STATE_COLUMNS } from '../jobs/job-states.ts';
import { isTakeover } from '../jobs/leases.ts';

/** A job whose lease a pull worker still holds. */
export interface HeldJob extends JobState {
  readonly extras: string | null;
  /** The size of its payload. */
  readonly size: number;
  readonly claimedAt: number;
  readonly leaseUntil: number;
}

function receiptInput(receipts: readonly Receipt[]): Column[] {
  return inputOf(receipts, { id: integer(({ id }) => id), token: integer(({ token }) => token) });
}

/** The token is compared in a way that cannot use an index, so that each row is found by its id. */
const IS_RECEIPTS_JOB = sql`${equalsInput('l.id', 'id')} and l.token is not distinct from input.token`;

function heldRows(receipts: readonly Receipt[], cutoff: number): Statement<Sparse<HeldJob>> {
  return {
    input: receiptInput(receipts),
    sql: sql`
      select l.id, l.queue, l.token, ${STATE_COLUMNS}, j.extras, l.size, l.claimed_at as "claimedAt", l.lease_until as "leaseUntil"
      from input join reprise_live l on ${IS_RECEIPTS_JOB}
        join reprise_jobs j on ${equalsColumn('j.id', 'l.id')} left join reprise_entries e on ${equalsColumn('e.id', 'l.id')}
      where l.lease_until > ${cutoff}`,
  };
}

function byId(rows: readonly Sparse<HeldJob>[]): Map<number, HeldJob> {
  return new Map(rows.map(completeState).map((job) => [job.id, job]));
}

/** The jobs whose lease one of the receipts still holds. */
export async function readHeld(store: Store, receipts: readonly Receipt[]): Promise<Map<number, HeldJob>> {
  return byId(await store.rows(heldRows(receipts, store.leaseCutoff())));
}

/** Like `readHeld`, but first extends each lease, though never past the attempt's timeout. */
export async function renewHeld(
  store: Store,
  receipts: readonly Receipt[],
  { leaseMs, timeoutMs }: QueueDefinition,
): Promise<Map<number, HeldJob>> {
  const cutoff = store.leaseCutoff();
  const whole = sql`cast(${store.now() + leaseMs} as bigint)`;
  const deadline = sql`l.claimed_at + cast(${timeoutMs} as bigint)`;
  const [, rows] = await store.write([
    {
      name: 'renewLeases',
      input: receiptInput(receipts.toSorted((a, b) => a.id - b.id)),
      sql: sql`
        update reprise_live as l set lease_until = case when ${deadline} < ${whole} then ${deadline} else ${whole} end
        from input where ${IS_RECEIPTS_JOB} and l.lease_until > ${cutoff}`,
    },
    heldRows(receipts, cutoff),
  ]);
  return byId(rows);
}

export async function readPayloads(store: Store, ids: readonly number[]): Promise<Map<number, string>> {
  const rows = await store.rows<{ id: number; payload: string }>({
    input: idInput(ids),
    sql: sql`select j.id, j.payload from input join reprise_jobs j on ${equalsInput('j.id', 'id')}`,
  });
  return new Map(rows.map(({ id, payload }) => [id, payload]));
}

interface EndRow {
  readonly place: number;
  readonly token: number | null;
  readonly leaseUntil: number | null;
  readonly attempts: number | null;
  readonly outcome: string | null;
  readonly errorCode: string | null;
}

/** Why each receipt no longer holds its lease, or null if it still does. */
export async function readLeaseEnds(store: Store, receipts: readonly Receipt[]): Promise<(Refusal | null)[]> {
  const cutoff = store.leaseCutoff();
  const rows = await store.rows<EndRow>({
    input: inputOf([...receipts.entries()], {
      id: integer(([, { id }]) => id),
      attempt: integer(([, { attempt }]) => attempt),
      place: integer(([place]) => place),
    }),
    sql: sql`
      select input.place, l.token, l.lease_until as "leaseUntil", l.attempts, a.outcome, x.code as "errorCode"
      from input join reprise_jobs j on ${equalsInput('j.id', 'id')}
        left join reprise_live l on ${equalsColumn('l.id', 'j.id')}
        left join reprise_attempts a on ${equalsColumn('a.job_id', 'j.id')} and a.number = input.attempt
        left join reprise_errors x on ${equalsColumn('x.id', 'a.error_id')}`,
  });
  const byPlace = new Map(rows.map((row) => [row.place, row]));
  return receipts.map(({ token, attempt }, place) => {
    const row = byPlace.get(place);
    if (!row) return 'not_found';
    if (row.token === token) return (row.leaseUntil ?? 0) > cutoff ? null : 'lease_lapsed';
    const isBeingRecovered = isTakeover(row.token ?? 0) && row.attempts === attempt - 1;
    // Only a lapse has the code `timeout`, as a worker cannot report it. A snooze leaves no attempt at all.
    const hasLapsed = isBeingRecovered || row.errorCode === 'timeout' || row.outcome === 'lease_lost';
    return hasLapsed ? 'lease_lapsed' : 'already_settled';
  });
}
