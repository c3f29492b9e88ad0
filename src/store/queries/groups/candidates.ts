import sql, { empty, raw, type Sql } from 'sql-template-tag';
import type { Gate } from '../../../core/flow/gate.ts';
import type { GroupState } from '../../../core/groups/group-state.ts';
import type { Candidate, Turn } from '../../../core/groups/plan-claim.ts';
import { PRIORITY } from '../../../core/jobs/job-state.ts';
import { inputOf, integer, NO_STATEMENT, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { gateRows, toGate } from '../flow/gates.ts';
import { type ClaimRequest, isDueFor, queueIsOpen } from '../jobs/claims.ts';
import { SUSPECT_LANE } from '../jobs/lanes.ts';
import { enterGroupLaneStatement, GROUP_NAME, inGroupLane, returnEarlyJobsStatement } from './group-lanes.ts';
import { readGroupStates } from './group-rows.ts';

/** So many replays and suspects are read even for a small claim, because the first ones may have to wait. */
const LEAST_READ = { replays: 100, suspects: 1000 };

/** The most groups whose jobs one claim unparks. */
const READY_GROUPS = 64;

/** A probe is chosen from this many jobs at one end of its group. */
const PROBE_CHOICES = 100;

/**
 * Which part of the group lane to read. It is read in steps, in the order of the groups' names, and goes on from the
 * first name after the last. One step reads `stepSize` jobs, of one group or of several small ones, and the next step
 * skips the rest of the last of those groups. So the cost depends neither on the number of groups nor on their sizes.
 */
export interface Page {
  /** Begin after this group. With null, after the last group that any process has served. */
  readonly after: string | null;
  readonly steps: number;
  readonly stepSize: number;
}

/** What a claim on a queue with groups could take, and the shared state that limits it. */
export interface Candidates {
  /** False if the queue is paused, or the schema is newer than this process knows. */
  readonly isOpen: boolean;
  readonly gate: Gate;
  readonly urgent: Candidate[];
  readonly replays: Candidate[];
  readonly turns: Turn[];
  /** Whether `turns` has every group in the group lane. */
  readonly isWholeRound: boolean;
  readonly states: Map<string, GroupState>;
  readonly running: Map<string, number>;
  /** The groups with parked jobs that are ready first. */
  readonly parked: { readonly name: string; readonly readyAt: number }[];
  /** How many jobs this read has moved into or out of the group lane. */
  readonly moved: number;
}

interface Listed {
  jobs: string | null;
}

/** Brings the group lane up to date and reads a claim's candidates. It changes nothing if no job has become due. */
export async function readCandidates(
  store: Store,
  request: ClaimRequest,
  page: Page,
  countsRunning: boolean,
): Promise<Candidates> {
  const { queue } = request;
  const isForSuspects = request.lanes.includes(SUSPECT_LANE);
  const unlessSuspects = <Row>(statement: Statement<Row>): Statement<Row> => (isForSuspects ? NO_STATEMENT : statement);
  const parked: Statement<{ name: string; readyAt: number }> = {
    sql: sql`
      select name, ready_at as "readyAt" from reprise_groups where queue = ${queue} and ready_at is not null
      order by ready_at limit ${READY_GROUPS}`,
  };
  // The gate is read first. A claim that commits during the later reads changes its version, so that is noticed.
  const [[gate], returned, entered, [summary], steps, counts, parkedGroups] = await store.write([
    gateRows([queue]),
    unlessSuspects(returnEarlyJobsStatement(store, queue)),
    unlessSuspects(enterGroupLaneStatement(store, queue)),
    summaryRow(store, request, isForSuspects),
    unlessSuspects(stepRows(store, queue, page)),
    countsRunning ? runningRows(queue) : NO_STATEMENT,
    unlessSuspects(parked),
  ]);
  const urgent = parseList(summary?.urgent);
  const replays = parseList(summary?.replays);
  const turns = toTurns(steps);
  const names = summary?.hasStates
    ? new Set([...turns.map(({ group }) => group), ...[...urgent, ...replays].map(([, group]) => group)])
    : [];
  return {
    isOpen: summary?.isOpen === 1,
    gate: toGate(gate),
    urgent,
    replays,
    turns,
    isWholeRound: steps.length < page.steps,
    states: await readGroupStates(store, queue, [...names]),
    running: new Map(counts.map(({ name, count }) => [name, count])),
    parked: parkedGroups,
    moved: returned.length + entered.length,
  };
}

/** Counts each group's leased jobs. No number is stored, so a job's slot is free exactly when its lease has ended. */
export function runningRows(queue: string): Statement<{ name: string; count: number }> {
  return {
    sql: sql`select ${GROUP_NAME} as name, count(*) as count from reprise_live where token <> 0 and queue = ${queue} group by 1`,
  };
}

/**
 * Chooses a probe in each group, as `findProbe` does in a queue. `probes` is the number of probes so far, which decides
 * the end of the group to choose from.
 */
export async function findGroupProbes(
  store: Store,
  queue: string,
  groups: readonly { readonly group: string; readonly probes: number }[],
): Promise<Map<string, number>> {
  const fromEnd = (order: Sql): Sql => sql`(
    select id from (
      select id, attempts, priority, due_at from ${inGroupLane(queue)} and ${GROUP_NAME} = input.name
      order by ${order} limit ${PROBE_CHOICES}
    ) as choices order by attempts, ${order} limit 1)`;
  const rows = await store.rows<{ name: string; id: number | null }>({
    input: inputOf(groups, { name: text(({ group }) => group), is_odd: integer(({ probes }) => probes % 2) }),
    sql: sql`
      select name, case when is_odd = 1 then ${fromEnd(raw('priority, due_at, id'))}
        else ${fromEnd(raw('priority desc, due_at desc, id desc'))} end as id
      from input`,
  });
  return new Map(rows.flatMap(({ name, id }) => (id === null ? [] : [[name, id]])));
}

function summaryRow(
  store: Store,
  request: ClaimRequest,
  isForSuspects: boolean,
): Statement<{ isOpen: number; hasStates: number | null; urgent: string | null; replays: string | null }> {
  const { queue, limit, onlyId } = request;
  const due = sql`reprise_live where ${isDueFor(request, store.now())}`;
  const replays = (lane: number): Sql =>
    listOf(store, sql`${due} and lane = ${raw(String(lane))} order by due_at, id`, Math.max(limit, LEAST_READ.replays));
  const suspects = sql`
    ${due} and lane = ${raw(String(SUSPECT_LANE))} ${onlyId === undefined ? empty : sql`and id + 0 = ${onlyId}`}
    order by priority = ${raw(String(PRIORITY.singleReplay))} desc, losses, due_at, id`;
  return {
    sql: sql`
      select case when ${queueIsOpen(queue)} then 1 else 0 end as "isOpen",
        (select 1 from reprise_groups where queue = ${queue} limit 1) as "hasStates",
        ${isForSuspects ? listOf(store, suspects, LEAST_READ.suspects) : replays(PRIORITY.singleReplay)} as urgent,
        ${isForSuspects ? raw('null') : replays(PRIORITY.bulkReplay)} as replays`,
  };
}

function stepRows(store: Store, queue: string, { after, steps, stepSize }: Page): Statement<Listed> {
  const lane = inGroupLane(queue);
  const start = raw('(select name from start)');
  const groupAfter = (name: Sql): Sql =>
    sql`(select ${GROUP_NAME} from ${lane} and ${GROUP_NAME} > ${name} order by ${GROUP_NAME} limit 1)`;
  const fromFirst = sql`${lane} and ${GROUP_NAME} >= first_name`;
  const nextStep = groupAfter(
    sql`(select ${GROUP_NAME} from ${fromFirst} order by ${GROUP_NAME} limit 1 offset ${unplanned(stepSize - 1)})`,
  );
  const most = unplanned(steps);
  // SQLite does not use the index to compare a group's name with a value that has a declared type, so none has one.
  return {
    // Only one index can serve it, and planning it takes longer than running it.
    reusable: true,
    sql: sql`
      with recursive start (name) as materialized (
        select coalesce(cast(${after} as text), (select last_group from reprise_gates where queue = ${queue}), '')
      ), later (number, first_name) as (
        select 1, ${groupAfter(start)}
        union all select number + 1, ${nextStep} from later where first_name is not null and number < ${most}
      ), earlier (number, first_name) as (
        select (select cast(count(first_name) as integer) + 1 from later), '' || ''
        union all select number + 1, ${nextStep} from earlier where first_name <= ${start} and number < ${most}
      )
      select ${listOf(store, sql`${fromFirst} order by ${GROUP_NAME}, priority, due_at, id`, stepSize)} as jobs
      from (
        select * from later where first_name is not null
        union all select * from earlier where first_name <= ${start} and number <= ${most}
      ) as steps order by number`,
  };
}

/** The first jobs of `source` as the items of one JSON list, which is far cheaper to send than a row for each. */
function listOf({ dialect }: Store, source: Sql, limit: number): Sql {
  return sql`(
    select string_agg(cast(${raw(dialect.jsonArray)}(id, name, size, priority) as text), ',')
    from (select id, ${GROUP_NAME} as name, size, priority from ${source} limit ${unplanned(limit)}) as listed)`;
}

/** Hides a number from the planner. PostgreSQL plans a prepared statement anew each time if its values seem to matter. */
function unplanned(count: number): Sql {
  return sql`(select cast(${count} as integer))`;
}

function parseList(items: string | null | undefined): Candidate[] {
  return items ? JSON.parse(`[${items}]`) : [];
}

function toTurns(steps: readonly Listed[]): Turn[] {
  const turns = new Map<string, { group: string; jobs: Candidate[] }>();
  for (const step of steps) {
    let turn: { group: string; jobs: Candidate[] } | undefined;
    for (const job of parseList(step.jobs)) {
      const group = job[1];
      if (turn?.group === group) turn.jobs.push(job);
      // The last step of a round may run on into the groups that the first one has read.
      else if (turns.has(group)) break;
      else {
        turn = { group, jobs: [job] };
        turns.set(group, turn);
      }
    }
  }
  return [...turns.values()];
}
