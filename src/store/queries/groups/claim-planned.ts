import sql, { raw, type Sql } from 'sql-template-tag';
import type { Breaker } from '../../../core/flow/breaker.ts';
import type { Allowance } from '../../../core/flow/rate-limit.ts';
import { breakerExpiryOf } from '../../../core/groups/group-state.ts';
import { inInput } from '../../lookups.ts';
import { idInput, inputOf, integer, NO_STATEMENT, real, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { chargedJobs, chargeGateStatement, type GateCharge, type GatedClaim, gateRows, toGate } from '../flow/gates.ts';
import { claimedRows, toClaimed } from '../jobs/claimed-jobs.ts';
import { type ClaimRequest, type Lease, queueIsOpen, takeJobs } from '../jobs/claims.ts';
import { GROUP_LANE, PARKED_LANE } from '../jobs/lanes.ts';
import { deferReplaysStatement, GROUP_NAME, inGroupLane, parkStatement } from './group-lanes.ts';
import { createRowsStatement, groupKey, IS_INPUT_GROUP, laterOf, rateExpiry } from './group-rows.ts';

/** How many of one group's jobs a claim parks, and how many it unparks. */
const PARK_COUNT = 128;
export const UNPARK_COUNT = 32;

/** A group unparks more jobs after its next turn. If that never comes, because the jobs have gone, it does so after this. */
const UNPARK_AGAIN_MS = 1000;

/** The time that is stored for a group that waits with no end, as when it is paused. */
export const NEVER: number = Number.MAX_SAFE_INTEGER;

/** All that one claim on a queue with groups writes. */
export interface PlannedClaim {
  readonly ids: readonly number[];
  readonly lastGroup: string | null;
  /**
   * Whether the claim is right only if nothing has changed since its candidates were read. Any number of other claims
   * can go on side by side, because each job is still taken only once.
   */
  readonly isExclusive: boolean;
  readonly queueCharge: GateCharge;
  readonly allowances: readonly (Allowance & { readonly group: string })[];
  readonly probes: readonly { readonly group: string; readonly breaker: Breaker }[];
  /** The replays that are to wait in the group lane. */
  readonly deferred: readonly number[];
  readonly toPark: readonly string[];
  readonly toUnpark: readonly string[];
  /** The new times at which groups with parked jobs are ready. */
  readonly readyTimes: readonly { readonly group: string; readonly at: number }[];
}

/** Writes a claim. If it is `outdated`, it has changed nothing. */
export async function claimPlanned(
  store: Store,
  lease: Lease,
  request: ClaimRequest,
  planned: PlannedClaim,
): Promise<GatedClaim> {
  const { queue } = request;
  const { token } = lease;
  const { ids, isExclusive, queueCharge, allowances, probes, readyTimes } = planned;
  const now = store.now();
  const ours = sql`exists (select 1 from reprise_gates where queue = ${queue} and holder = ${token})`;
  const { version, breaker } = queueCharge.gate;
  const unchanged = isExclusive ? sql`version = ${version}` : sql`is_open = ${breaker.openedAt === null ? 0 : 1}`;
  const lanes = raw([...request.lanes, GROUP_LANE].join(', '));
  const withRows = new Set([...allowances, ...readyTimes].map(({ group }) => group));
  const results = await store.write([
    {
      sql: sql`
        update reprise_gates set version = version + ${isExclusive ? 1 : 0}, holder = ${token},
          last_group = coalesce(cast(${planned.lastGroup} as text), last_group)
        where queue = ${queue} and ${unchanged}`,
    },
    {
      name: 'claimJobs',
      input: idInput(ids),
      // `token < 1` and `lane + 0` keep the planner from reading an index of waiting jobs in place of finding each id.
      sql: sql`
        ${takeJobs(lease, now)} where ${inInput('id', 'id')} and token < 1 and lane + 0 in (${lanes}) and due_at <= ${now}
          and ${ours} and ${queueIsOpen(queue)}`,
    },
    claimedRows(store.dialect, token, request.usualJob),
    queueCharge.allowance || queueCharge.probe ? chargeGateStatement(store, lease, queue, queueCharge) : NO_STATEMENT,
    gateRows([queue]),
    createRowsStatement(queue, [...withRows], ours),
    chargeGroupsStatement(store, lease, queue, planned),
    probesStatement(store, lease, queue, probes, ours),
    deferReplaysStatement(planned.deferred, ours),
    ...parkingStatements(store, queue, planned, ours),
  ]);
  const [, , jobs, , [row]] = results;
  return { jobs: toClaimed(jobs, lease, request), gate: toGate(row), outdated: row?.holder !== token };
}

/** Moves each group's rate limit on by the jobs that the claim really got. */
function chargeGroupsStatement(store: Store, lease: Lease, queue: string, planned: PlannedClaim): Statement {
  const turnAt = raw('input.start_at + input.interval_ms * taken.count');
  const charged = chargedJobs(store, lease, planned.queueCharge.ttlMs);
  return {
    input: inputOf(planned.allowances, {
      ...groupKey(queue),
      start_at: real(({ from }) => from),
      interval_ms: real(({ intervalMs }) => intervalMs),
    }),
    sql: sql`
      update reprise_groups as g
      set turn_at = ${turnAt}, expires_at = ${laterOf(raw('g.expires_at'), rateExpiry(store, turnAt))}
      from input join (select ${GROUP_NAME} as name, count(*) as count from ${charged} group by 1) as taken
        on taken.name = input.name
      where ${IS_INPUT_GROUP}`,
  };
}

function probesStatement(
  store: Store,
  { token }: Lease,
  queue: string,
  probes: PlannedClaim['probes'],
  ours: Sql,
): Statement {
  return {
    input: inputOf(probes, {
      ...groupKey(queue),
      breaker: text(({ breaker }) => JSON.stringify(breaker)),
      expires_at: integer(({ breaker }) => breakerExpiryOf(breaker, store.now())),
    }),
    sql: sql`
      update reprise_groups as g
      set probe = ${token}, breaker = input.breaker, expires_at = ${laterOf(raw('g.expires_at'), raw('input.expires_at'))}
      from input where ${IS_INPUT_GROUP} and ${ours}`,
  };
}

function parkingStatements(store: Store, queue: string, planned: PlannedClaim, ours: Sql): Statement[] {
  const { toPark, toUnpark, readyTimes } = planned;
  const hasParked = sql`(select 1 from ${inGroupLane(queue, PARKED_LANE)} and ${GROUP_NAME} = input.name limit 1) is not null`;
  const times = [...readyTimes, ...toUnpark.map((group) => ({ group, at: store.now() + UNPARK_AGAIN_MS }))];
  return [
    parkStatement(store, queue, toPark, { parks: true, count: PARK_COUNT }, ours),
    parkStatement(store, queue, toUnpark, { parks: false, count: UNPARK_COUNT }, ours),
    {
      input: inputOf(times, { ...groupKey(queue), at: integer(({ at }) => Math.min(at, NEVER)) }),
      sql: sql`
        update reprise_groups as g set ready_at = case when ${hasParked} then input.at end
        from input where ${IS_INPUT_GROUP} and ${ours}`,
    },
  ];
}
