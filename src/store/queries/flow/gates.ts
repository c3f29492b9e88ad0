import sql, { raw, type Sql } from 'sql-template-tag';
import { type Breaker, HEALTHY } from '../../../core/flow/breaker.ts';
import type { Gate } from '../../../core/flow/gate.ts';
import type { Allowance } from '../../../core/flow/rate-limit.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { unlessConflict } from '../../retry-on-conflict.ts';
import { type Counted, queueInput, type Statement, totalOf } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { type ClaimedJob, toClaimed } from '../jobs/claimed-jobs.ts';
import { type ClaimRequest, claimStatements, isDueFor, type Lease } from '../jobs/claims.ts';

export interface GateRow {
  queue: string;
  version: number;
  holder: number;
  nextAllowedAt: number;
  probing: number;
  breaker: string | null;
}

export function gateRows(queues: readonly string[]): Statement<GateRow> {
  return {
    input: queueInput(queues),
    sql: sql`
      select g.queue, g.version, g.holder, g.turn_at as "nextAllowedAt", g.breaker,
        case when g.is_open = 1 and exists (select 1 from reprise_live l where ${equalsColumn('l.token', 'g.probe')} and l.token <> 0)
          then 1 else 0 end as probing
      from input join reprise_gates g on ${equalsInput('g.queue', 'queue')}`,
  };
}

export function toGate(row: GateRow | undefined): Gate {
  const breaker = row?.breaker ? JSON.parse(row.breaker) : HEALTHY;
  return { version: row?.version ?? 0, nextAllowedAt: row?.nextAllowedAt ?? 0, probing: row?.probing === 1, breaker };
}

export async function readGates(store: Store, queues: readonly string[]): Promise<Map<string, Gate>> {
  return new Map((await store.rows(gateRows(queues))).map((row) => [row.queue, toGate(row)]));
}

/** A queue's gate, and the number of its jobs that are leased in all processes. */
export async function readGateAndRunning(store: Store, queue: string): Promise<{ gate: Gate; running: number }> {
  const leased: Statement<Counted> = {
    sql: sql`select count(*) as total from reprise_live where token <> 0 and queue = ${queue}`,
  };
  const [[row], counts] = await store.read([gateRows([queue]), leased]);
  return { gate: toGate(row), running: totalOf(counts) };
}

/** The gates whose breaker is open, and whose queue has no job that waits, runs, or is held by a bulk replay. */
export async function readGatesWithoutJobs(store: Store): Promise<Map<string, Gate>> {
  const rows = await store.rows<{ queue: string }>({
    sql: sql`
      select queue from reprise_gates g where is_open = 1
        and (select 1 from reprise_live l where l.token = 0 and l.queue = g.queue limit 1) is null
        and (select 1 from reprise_live l where l.token <> 0 and l.queue = g.queue limit 1) is null
        and (
          select 1 from reprise_entries e
          where e.held = 1 and e.replay_id in (select id from reprise_replays where sending = 1) and e.queue = g.queue limit 1
        ) is null`,
  });
  return readGates(
    store,
    rows.map(({ queue }) => queue),
  );
}

/** What a claim changes in its gate. A gate is the row that holds a queue's rate limit and circuit breaker state. */
export interface GateCharge {
  /** The gate as it was when the claim was decided. */
  readonly gate: Gate;
  readonly allowance: Allowance | null;
  /** The breaker to store if the claim, a probe, gets its job. */
  readonly probe: Breaker | null;
  readonly ttlMs: number | null;
}

/**
 * The jobs that a claim got, and the gate after the claim. `outdated` means that another process changed the gate
 * first.
 */
export interface GatedClaim {
  readonly jobs: ClaimedJob[];
  readonly gate: Gate;
  readonly outdated: boolean;
}

/**
 * Claims from a queue that has no rate limit and no breaker. Any state that earlier options left in its gate is
 * ignored.
 */
export async function claimFreely(store: Store, lease: Lease, request: ClaimRequest): Promise<ClaimedJob[]> {
  const [, , jobs] = await store.write(claimStatements(store, lease, request, raw('1 = 1')));
  return toClaimed(jobs, lease, request);
}

/** Claims without changing the gate. It gets jobs only if the breaker is still closed. */
export async function claimWhileClosed(store: Store, lease: Lease, request: ClaimRequest): Promise<GatedClaim> {
  const closed = sql`not exists (select 1 from reprise_gates where queue = ${request.queue} and is_open = 1)`;
  const [, , jobs, [row]] = await store.write([
    ...claimStatements(store, lease, request, closed),
    gateRows([request.queue]),
  ]);
  const gate = toGate(row);
  return { jobs: toClaimed(jobs, lease, request), gate, outdated: jobs.length === 0 && gate.breaker.openedAt !== null };
}

/**
 * Claims jobs and updates the rate limit and the probe in one transaction. Another process often changes the gate
 * first, so that is reported as `outdated` and not as an error.
 */
export async function claimThroughGate(
  store: Store,
  lease: Lease,
  request: ClaimRequest,
  charge: GateCharge,
): Promise<GatedClaim> {
  const { queue } = request;
  const { token } = lease;
  const ours = sql`queue = ${queue} and holder = ${token}`;
  const [, , , jobs, , [row]] = await store.write([
    {
      sql: sql`update reprise_gates set version = version + 1, holder = ${token} where queue = ${queue} and version = ${charge.gate.version}`,
    },
    ...claimStatements(store, lease, request, sql`exists (select 1 from reprise_gates where ${ours})`),
    chargeGateStatement(store, lease, queue, charge),
    gateRows([queue]),
  ]);
  return {
    jobs: toClaimed(jobs, lease, request),
    gate: toGate(row),
    outdated: row !== undefined && row.holder !== token,
  };
}

/** Moves the rate limit on by the jobs that a claim has taken, and stores its probe. */
export function chargeGateStatement(
  store: Store,
  lease: Lease,
  queue: string,
  { allowance, probe, ttlMs }: GateCharge,
): Statement {
  const taken = sql`(select count(*) from ${chargedJobs(store, lease, ttlMs)})`;
  const nextAllowedAt = allowance
    ? sql`${real(allowance.from)} + ${real(allowance.intervalMs)} * ${taken}`
    : raw('turn_at');
  const probed = probe ? sql`, probe = ${lease.token}, breaker = ${JSON.stringify(probe)}` : raw('');
  return {
    sql: sql`
      update reprise_gates set turn_at = ${nextAllowedAt} ${probed}
      where queue = ${queue} and holder = ${lease.token} and ${taken} > 0`,
  };
}

/** The jobs of a claim that count against a rate limit. An expired retry does not, as it does not call the receiver. */
export function chargedJobs(store: Store, { token }: Lease, ttlMs: number | null): Sql {
  const expired = sql`
    select 1 from reprise_entries e where ${equalsColumn('e.id', 'l.id')} and e.status = 'retrying' and e.replay_id is null
      and e.first_failed_at < ${ttlMs === null ? 0 : store.now() - ttlMs}`;
  return sql`reprise_live l where l.token = ${token} and l.token <> 0 and not exists (${expired})`;
}

/** Stores a breaker, with what goes `alongside`, unless the gate has changed since it was read. Gives the gate as it now is. */
export async function writeBreaker(
  store: Store,
  queue: string,
  { version }: Gate,
  breaker: Breaker,
  alongside: readonly Statement[],
): Promise<{ gate: Gate; written: boolean }> {
  const unchanged = sql`queue = ${queue} and version = ${version}`;
  const write = sql`
    update reprise_gates
    set version = version + 1, is_open = ${breaker.openedAt === null ? 0 : 1}, breaker = ${JSON.stringify(breaker)}
    where ${unchanged} returning version`;
  // Another process often changes the gate first, and each `Conflict` appears as an error in the database's log. So the
  // guard is used only when there are `alongside` statements that must be rolled back.
  const guard = { mustMatch: true, sql: sql`update reprise_gates set version = version where ${unchanged}` };
  const writing = store.write([
    ...(alongside.length > 0 ? [guard] : []),
    ...alongside,
    { sql: write },
    gateRows([queue]),
  ]);
  if (!(await unlessConflict(writing)))
    return { gate: toGate((await store.rows(gateRows([queue])))[0]), written: false };
  const [changed = [], rows = []] = (await writing).slice(-2);
  return { gate: toGate(rows[0] as GateRow | undefined), written: changed.length > 0 };
}

/**
 * Chooses the job to send as a probe: the due job with the fewest attempts, as it has the most retries left. Among
 * equal jobs, probes alternate between the newest and the oldest, so that a series of bad jobs at one end cannot keep
 * the breaker open.
 */
export async function findProbe(store: Store, request: ClaimRequest, probes: number): Promise<number | null> {
  const fromOneEnd = raw(probes % 2 === 0 ? 'due_at desc, id desc' : 'due_at, id');
  const fewest: Statement<{ id: number }> = {
    sql: sql`
      select id from reprise_live
      where ${isDueFor(request, store.now())} and lane in (${raw(request.lanes.join(', '))})
      order by attempts, ${fromOneEnd} limit 1`,
  };
  const [[job]] = await store.scan([fewest]);
  return job?.id ?? null;
}

function real(value: number): Sql {
  return sql`cast(${value} as double precision)`;
}
