import sql, { raw, type Sql } from 'sql-template-tag';
import { type Breaker, HEALTHY } from '../../../core/flow/breaker.ts';
import { breakerExpiryOf, type GroupState } from '../../../core/groups/group-state.ts';
import { byName } from '../../by-name.ts';
import { deleteInput } from '../../delete-input.ts';
import { equalsColumn, equalsInput, inInput } from '../../lookups.ts';
import { inputOf, integer, nameInput, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';

const SWEEP_LIMIT = 1000;

/**
 * The condition that the row `g` is the one that the input's `groupKey` names. The queue is a column of the input too.
 * Given a constant, PostgreSQL would read all the rows of the queue.
 */
export const IS_INPUT_GROUP: Sql = sql`${equalsInput('g.queue', 'queue')} and ${equalsInput('g.name', 'name')}`;

export function groupKey(queue: string): Record<string, ReturnType<typeof text<{ readonly group: string }>>> {
  return { name: text(({ group }) => group), queue: text(() => queue) };
}

/** A group's state, and its breaker as the text that is stored. */
export interface StoredGroup extends GroupState {
  readonly breakerText: string | null;
}

/** A change of one group's breaker. */
export interface BreakerChange {
  readonly group: string;
  readonly before: Breaker;
  readonly beforeText: string | null;
  readonly after: Breaker;
}

interface GroupRow {
  name: string;
  paused: number;
  nextAllowedAt: number;
  breakerText: string | null;
  readyAt: number | null;
  probing: number;
}

/** The state of those of the groups that have a row. */
export async function readGroupStates(
  store: Store,
  queue: string,
  names: readonly string[],
): Promise<Map<string, StoredGroup>> {
  const rows = await store.rows<GroupRow>({
    input: nameInput(names),
    sql: sql`
      select name, paused, turn_at as "nextAllowedAt", breaker as "breakerText", ready_at as "readyAt",
        case when opened_at is not null and exists (
          select 1 from reprise_live l
          where ${equalsColumn('l.token', 'g.probe')} and l.token <> 0 and coalesce(l.group_name, '') = g.name
        ) then 1 else 0 end as probing
      from reprise_groups g where queue = ${queue} and ${inInput('name', 'name')}`,
  });
  return new Map(
    rows.map(({ name, paused, probing, ...row }) => {
      const breaker = row.breakerText ? JSON.parse(row.breakerText) : HEALTHY;
      return [name, { ...row, breaker, paused: paused === 1, probing: probing === 1 }];
    }),
  );
}

/** Stores the breakers. It is a `Conflict` if another process has changed one of them since it was read. */
export function breakerStatements(store: Store, queue: string, changes: readonly BreakerChange[]): Statement[] {
  const now = store.now();
  const wasOrIsOpen = changes.some(({ before, after }) => before.openedAt !== null || after.openedAt !== null);
  const input = inputOf(changes, {
    ...groupKey(queue),
    old_breaker: text(({ beforeText }) => beforeText),
    breaker: text(({ after }) => JSON.stringify(after)),
    opened_at: integer(({ after }) => after.openedAt),
    failures: integer(({ after }) => after.streak.length),
    expires_at: integer(({ after }) => breakerExpiryOf(after, now)),
  });
  return [
    lockGateStatement(queue, wasOrIsOpen),
    createRowsStatement(
      queue,
      changes.map(({ group }) => group),
    ),
    {
      input,
      mustMatch: true,
      sql: sql`
        update reprise_groups as g set breaker = input.breaker, opened_at = input.opened_at, failures = input.failures,
          expires_at = ${laterOf(raw('input.expires_at'), rateExpiry(store))}, ready_at = ${READY_NOW}
        from input where ${IS_INPUT_GROUP}
          and g.breaker is not distinct from input.old_breaker`,
    },
  ];
}

export function setGroupPausedStatements(queue: string, group: string, paused: boolean): Statement[] {
  const set = sql`paused = ${paused ? 1 : 0}, ready_at = ${READY_NOW}`;
  return [
    lockGateStatement(queue, true),
    createRowsStatement(queue, [group]),
    { sql: sql`update reprise_groups as g set ${set} where queue = ${queue} and name = ${group}` },
  ];
}

/**
 * Gives each group a row, and locks the rows that are there, so that a sweep cannot delete them during this write.
 * `holdsGate` is for a write that may have failed to lock the gate, and must then lock no row either.
 */
export function createRowsStatement(queue: string, groups: readonly string[], holdsGate: Sql = raw('true')): Statement {
  return {
    // A sweep locks no gate. It takes the rows in the same order, so that the two cannot deadlock.
    input: nameInput(groups.toSorted()),
    sql: sql`
      insert into reprise_groups (queue, name) select ${queue}, name from input where ${holdsGate}
      on conflict (queue, name) do update set name = excluded.name where false`,
  };
}

/** Deletes some rows that no longer say anything about their group. Returns true if there may be more. */
export async function sweepGroups(store: Store): Promise<boolean> {
  const expired = await store.rows<{ queue: string; name: string; expiresAt: number }>({
    sql: sql`
      select queue, name, expires_at as "expiresAt" from reprise_groups
      where paused = 0 and ready_at is null and expires_at <= ${store.now()} order by expires_at limit ${SWEEP_LIMIT}`,
  });
  expired.sort(byName);
  const unchanged = inputOf(expired, {
    queue: text(({ queue }) => queue),
    name: text(({ name }) => name),
    expires_at: integer(({ expiresAt }) => expiresAt),
    paused: integer(() => 0),
  });
  const deletion = deleteInput(store.dialect, 'reprise_groups', unchanged, 2);
  await store.write([{ ...deletion, sql: sql`${deletion.sql} and ready_at is null` }]);
  return expired.length === SWEEP_LIMIT;
}

/** The time from which the rate limit of the group `g` need not be stored. The second covers the limit's slack. */
export function rateExpiry({ dialect }: Store, turnAt: Sql = raw('g.turn_at')): Sql {
  return sql`cast(${turnAt} as ${raw(dialect.integer)}) + 1001`;
}

export function laterOf(a: Sql, b: Sql): Sql {
  return sql`case when ${a} > ${b} then ${a} else ${b} end`;
}

/** Makes the next claim look at the parked jobs of the group `g`, if it has any. */
const READY_NOW = raw('case when g.ready_at is not null then 0 end');

/**
 * Every write of a queue's groups locks its gate first. If the write changes which jobs may start, it also changes the
 * gate's version, so that a claim which was decided before it is decided again.
 */
function lockGateStatement(queue: string, outdatesClaims: boolean): Statement {
  return { sql: sql`update reprise_gates set version = version + ${outdatesClaims ? 1 : 0} where queue = ${queue}` };
}
