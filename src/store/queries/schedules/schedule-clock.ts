import sql, { raw, type Sql } from 'sql-template-tag';
import { equalsInput } from '../../lookups.ts';
import { inputOf, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';

// The database keeps the latest time that the schedules have seen. A clock that shows an earlier time has been set back.

const IS_RECORD = raw("name = 'schedule_clock'");

/** The recorded time. It is null until a scheduler has first seen a schedule. */
export const RECORDED_TIME: Sql = sql`(select cast(value as bigint) from reprise_settings where ${IS_RECORD})`;

/**
 * Moves the recorded time forward. It belongs in every write that calculates a next tick. It must come after the
 * statements on the schedules' rows, so that two writers cannot deadlock.
 */
export function recordTimeStatement(now: number): Statement {
  return {
    sql: sql`update reprise_settings set value = ${String(now)} where ${IS_RECORD} and cast(value as bigint) < ${now}`,
  };
}

/** Sets the recorded time, even to an earlier one. It is a `Conflict` if the record has changed since it was read. */
export function resetTimeStatement(recorded: number | null, now: number): Statement {
  const create = sql`insert into reprise_settings (name, value) values ('schedule_clock', ${String(now)}) on conflict do nothing`;
  const update = sql`update reprise_settings set value = ${String(now)} where ${IS_RECORD} and value = ${String(recorded)}`;
  return { mustMatch: true, sql: recorded === null ? create : update };
}

/**
 * Finds the schedules whose latest run was for a tick after `now`. A catch-up run counts too, because one of the ticks
 * that it covers may be after `now`.
 */
export async function readSchedulesThatRanEarly(store: Store, now: number): Promise<Set<string>> {
  const rows = await store.rows<{ name: string }>({
    sql: sql`
      select s.name from reprise_schedules s where s.next_at > ${now} and (
        select r.due_at > ${now} or r.started_by = 'catch_up' from reprise_runs r
        where r.schedule = s.name and r.job_id is not null and r.started_by <> 'manual' order by r.number desc limit 1)`,
  });
  return new Set(rows.map(({ name }) => name));
}

interface NextTick {
  readonly name: string;
  readonly version: number;
  readonly nextAt: number | null;
}

/** Changes the next tick of each schedule. It is a `Conflict` if any of them has changed since it was read. */
export function moveTicksStatement(ticks: readonly NextTick[]): Statement {
  return {
    mustMatch: true,
    input: inputOf(ticks, {
      name: text(({ name }) => name),
      version: integer(({ version }) => version),
      next_at: integer(({ nextAt }) => nextAt),
    }),
    sql: sql`
      update reprise_schedules as s set next_at = input.next_at, version = s.version + 1
      from input where ${equalsInput('s.name', 'name')} and s.version = input.version`,
  };
}

/** Moves the waiting runs back with the clock, because a schedule skips its ticks for as long as a run waits. */
export function moveWaitingRunsStatement(now: number, backMs: number): Statement {
  return {
    sql: sql`
      update reprise_live
      set due_at = case when version = 0 or due_at < ${now + backMs} then ${now} else due_at - ${backMs} end
      where id in (select holder from reprise_schedules) and token < 1 and due_at > ${now}`,
  };
}

/** Corrects the times at which a server last had a schedule or a channel in its file, where they are after `limit`. */
export function correctSeenTimesStatements(now: number, limit: number): Statement[] {
  return ['reprise_schedules', 'reprise_channels'].map((table) => ({
    sql: sql`update ${raw(table)} set seen_at = ${now} where seen_at > ${limit}`,
  }));
}
