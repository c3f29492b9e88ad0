import sql, { type Sql } from 'sql-template-tag';
import type { ScheduleState } from '../../core/schedule-state.ts';
import { nameInput, type Statement } from '../statement.ts';
import type { Store } from '../store.ts';

type Flag = 'retired' | 'ailing' | 'busy';
type ScheduleRow = Omit<ScheduleState, Flag> & Record<Flag, number> & { terms: string };

function scheduleRows(which: Sql): Statement<ScheduleRow> {
  return {
    sql: sql`
      select s.name, s.version, s.source, s.retired, s.terms, s.status, s.next_at as "nextAt", s.failures, s.ailing,
        s.skips, s.runs, s.holder,
        case when exists (select 1 from reprise_live l where l.id == s.holder) then 1 else 0 end as busy
      from reprise_schedules s where ${which} order by s.name`,
  };
}

function toState({ terms, retired, ailing, busy, ...row }: ScheduleRow): ScheduleState {
  return { ...row, ...JSON.parse(terms), retired: retired === 1, ailing: ailing === 1, busy: busy === 1 };
}

/** The named schedules, removed or not; or all that have not been removed. They come in the order of their names. */
export async function readSchedules(store: Store, names?: readonly string[]): Promise<ScheduleState[]> {
  const named = { ...scheduleRows(sql`s.name in (select name from input)`), input: nameInput(names ?? []) };
  return (await store.rows(names ? named : scheduleRows(sql`s.retired = 0`))).map(toState);
}

/** The schedules whose tick has come, those of a file that have been removed, and the time of the next tick. */
export async function readDueSchedules(
  store: Store,
  withRemoved: boolean,
): Promise<{ schedules: ScheduleState[]; nextAt: number }> {
  const now = store.now();
  const next: Statement<{ at: number | null }> = {
    sql: sql`select min(next_at) as at from reprise_schedules where retired = 0 and next_at > ${now}`,
  };
  const due = sql`s.retired = 0 and s.next_at <= ${now}`;
  const [rows, [first]] = await store.read([
    scheduleRows(withRemoved ? sql`(${due}) or (s.retired = 1 and s.source = 'file')` : due),
    next,
  ]);
  return { schedules: rows.map(toState), nextAt: first?.at ?? Infinity };
}

export async function readSchedulePayloads(store: Store, names: readonly string[]): Promise<Map<string, string>> {
  const rows = await store.rows<{ name: string; payload: string }>({
    input: nameInput(names),
    sql: sql`select name, payload from reprise_schedules where name in (select name from input)`,
  });
  return new Map(rows.map(({ name, payload }) => [name, payload]));
}

/**
 * Stores a schedule's next state, and its payload if one is given. It is a `Conflict` if another writer has changed,
 * or created, the schedule since it was read.
 */
export function saveScheduleStatement(state: ScheduleState, payload: string | null = null): Statement {
  const { name, version, source, status, nextAt, failures, skips, runs, holder } = state;
  const { queue, cron, timezone, retries, suspendAfter, notify } = state;
  const terms = JSON.stringify({ queue, cron, timezone, retries, suspendAfter, notify });
  const [retired, ailing] = [Number(state.retired), Number(state.ailing)];
  const create = sql`
    insert into reprise_schedules (name, version, source, retired, terms, status, next_at, failures, ailing, skips, runs, payload)
    values (${name}, 1, ${source}, 0, ${terms}, ${status}, ${nextAt}, 0, 0, 0, 0, ${payload}) on conflict do nothing`;
  const update = sql`
    update reprise_schedules set
      version = version + 1, source = ${source}, retired = ${retired}, terms = ${terms}, status = ${status},
      next_at = ${nextAt}, failures = ${failures}, ailing = ${ailing}, skips = ${skips}, runs = ${runs},
      holder = ${holder}, payload = coalesce(${payload}, payload)
    where name = ${name} and version = ${version}`;
  return { mustMatch: true, sql: version === 0 ? create : update };
}
