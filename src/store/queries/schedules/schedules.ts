import sql, { type Sql } from 'sql-template-tag';
import type { ScheduleState } from '../../../core/schedules/schedule-state.ts';
import { byName } from '../../by-name.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { nameInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { deleteRunsStatement, runsInHistoryRows } from './runs.ts';
import { RECORDED_TIME } from './schedule-clock.ts';

type Flag = 'retired' | 'failedSinceSuccess';
type ScheduleRow = Omit<ScheduleState, Flag> & Record<Flag, number> & { terms: string };

function scheduleRows(which: Sql, order: Sql = sql`s.name`): Statement<ScheduleRow> {
  return {
    sql: sql`
      select s.name, s.version, s.source, s.retired, s.terms, s.status, s.next_at as "nextAt", s.failures,
        s.ailing as "failedSinceSuccess",
        s.skips, s.runs, s.holder as "currentJobId",
        (select l.queue from reprise_live l where ${equalsColumn('l.id', 's.holder')}) as "unfinishedQueue"
      from reprise_schedules s where ${which} order by ${order}`,
  };
}

function namedScheduleRows(names: readonly string[]): Statement<ScheduleRow> {
  return { ...scheduleRows(sql`${inInput('s.name', 'name')}`), input: nameInput(names) };
}

function toState({ terms, retired, failedSinceSuccess, ...row }: ScheduleRow): ScheduleState {
  return { ...row, ...JSON.parse(terms), retired: retired === 1, failedSinceSuccess: failedSinceSuccess === 1 };
}

/** The named schedules, removed or not; or all that have not been removed. They come in the order of their names. */
export async function readSchedules(store: Store, names?: readonly string[]): Promise<ScheduleState[]> {
  return (await store.rows(names ? namedScheduleRows(names) : scheduleRows(sql`s.retired = 0`))).map(toState);
}

/**
 * Reads the schedules that the runs name. `ownIds` holds the runs that belong to those schedules, and leaves out runs
 * of an earlier, deleted schedule with the same name.
 */
export async function readSchedulesOfRuns(
  store: Store,
  runs: readonly { schedule: string; id: number }[],
): Promise<{ schedules: ScheduleState[]; ownIds: Set<number> }> {
  const names = [...new Set(runs.map(({ schedule }) => schedule))];
  // The schedules are read first. If one is deleted after that, saving it is a conflict.
  const [rows, own] = await store.read([namedScheduleRows(names), runsInHistoryRows(runs)]);
  return { schedules: rows.map(toState), ownIds: new Set(own.map(({ id }) => id)) };
}

/** The schedules, removed or not, whose next tick is after a time. They come in the order of their names. */
export async function readSchedulesDueAfter(store: Store, time: number): Promise<ScheduleState[]> {
  return (await store.rows(scheduleRows(sql`s.next_at > ${time}`))).map(toState);
}

/**
 * Reads a batch of due schedules, the time of the next tick, and the latest time that any scheduler has recorded. A
 * schedule that comes from a configuration file is included only if it is named in `fromFile`.
 */
export async function readDueSchedules(
  store: Store,
  fromFile: readonly string[],
  limit: number,
): Promise<{ schedules: ScheduleState[]; nextAt: number; recorded: number | null }> {
  const now = store.now();
  const next: Statement<{ at: number | null; recorded: number | null }> = {
    sql: sql`
      select min(next_at) as at, ${RECORDED_TIME} as recorded
      from reprise_schedules where retired = 0 and next_at > ${now}`,
  };
  const due = (owned: Sql): Statement<ScheduleRow> =>
    scheduleRows(sql`s.retired = 0 and s.next_at <= ${now} and ${owned}`, sql`s.next_at limit ${limit}`);
  const [others, own, [first]] = await store.read([
    due(sql`s.source <> 'file'`),
    { ...due(sql`s.source = 'file' and ${inInput('s.name', 'name')}`), input: nameInput(fromFile) },
    next,
  ]);
  // Sort by name, so that two writers cannot deadlock.
  const schedules = [...others, ...own].map(toState).sort(byName);
  return { schedules, nextAt: first?.at ?? Infinity, recorded: first?.recorded ?? null };
}

/**
 * Records that these schedules are in a running server's configuration file. It also restores any of them that another
 * server has removed.
 */
export function schedulesHeartbeatStatement(names: readonly string[], now: number): Statement {
  const heartbeat = sql`
    update reprise_schedules set seen_at = ${now}, version = version + retired, retired = 0
    where source = 'file' and ${inInput('name', 'name')}`;
  return { input: nameInput(names), sql: heartbeat };
}

/**
 * Removes the schedules that come from a configuration file, are not in `own`, and have had no heartbeat since `since`.
 * They keep their state and payload.
 */
export async function retireUnseenSchedules(
  store: Store,
  own: ReadonlySet<string>,
  since: number = Number.MAX_SAFE_INTEGER,
): Promise<void> {
  const unseen = sql`source = 'file' and retired = 0 and coalesce(seen_at, 0) < ${since}`;
  const rows = await store.rows<{ name: string }>({ sql: sql`select name from reprise_schedules where ${unseen}` });
  const input = nameInput(rows.map(({ name }) => name).filter((name) => !own.has(name)));
  const retire = sql`update reprise_schedules set retired = 1, version = version + 1 where ${inInput('name', 'name')} and ${unseen}`;
  await store.write([{ input, sql: retire }]);
}

/** Deletes a schedule's payload and history. Its row is kept, because an unfinished run may still need it. */
export function deleteScheduleStatements(schedule: ScheduleState): Statement[] {
  return [saveScheduleStatement({ ...schedule, retired: true }, '{}'), deleteRunsStatement(schedule.name)];
}

export async function readSchedulePayloads(store: Store, names: readonly string[]): Promise<Map<string, string>> {
  const rows = await store.rows<{ name: string; payload: string }>({
    input: nameInput(names),
    sql: sql`select name, payload from reprise_schedules where ${inInput('name', 'name')}`,
  });
  return new Map(rows.map(({ name, payload }) => [name, payload]));
}

/**
 * Stores a schedule's next state, and its payload if one is given. It is a `Conflict` if another writer has changed,
 * or created, the schedule since it was read.
 */
export function saveScheduleStatement(state: ScheduleState, payload: string | null = null): Statement {
  const { name, version, source, status, nextAt, failures, skips, runs, currentJobId } = state;
  const { queue, cron, timezone, retries, suspendAfter, notify } = state;
  const terms = JSON.stringify({ queue, cron, timezone, retries, suspendAfter, notify });
  const [retired, failedSinceSuccess] = [Number(state.retired), Number(state.failedSinceSuccess)];
  const create = sql`
    insert into reprise_schedules (name, version, source, retired, terms, status, next_at, failures, ailing, skips, runs, payload)
    values (${name}, 1, ${source}, 0, ${terms}, ${status}, ${nextAt}, 0, 0, 0, 0, ${payload}) on conflict do nothing`;
  const update = sql`
    update reprise_schedules set
      version = version + 1, source = ${source}, retired = ${retired}, terms = ${terms}, status = ${status},
      next_at = ${nextAt}, failures = ${failures}, ailing = ${failedSinceSuccess}, skips = ${skips}, runs = ${runs},
      holder = ${currentJobId}, payload = coalesce(${payload}, payload)
    where name = ${name} and version = ${version}`;
  return { mustMatch: true, sql: version === 0 ? create : update };
}
