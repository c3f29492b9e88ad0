import sql, { raw } from 'sql-template-tag';
import { formatId } from '../../../core/id.ts';
import { readExtras } from '../../../core/jobs/job-extras.ts';
import type { StoredStatus } from '../../../core/jobs/status.ts';
import { LIMITS } from '../../../core/limits.ts';
import type { List } from '../../../core/list.ts';
import type { ScheduleState } from '../../../core/schedules/schedule-state.ts';
import type { HistoryLine, ScheduleRun } from '../../../core/schedules/schedule-view.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { type Counted, inputOf, integer, nameInput, type Statement, text, totalOf, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { ResolvedScope } from '../access/resolved-scope.ts';
import { STORED_STATUS, WITH_STATE } from '../jobs/job-states.ts';

const RECENT_RUNS = 10;

/** A run that starts sooner than this after its tick is on time. */
const LATE_MS = 60_000;

/** How a run came about. */
export type RunOrigin = Pick<ScheduleRun, 'trigger' | 'actor'> & { readonly dueAt: number };

/**
 * Writes the latest row of a schedule's history from the schedule's state, and deletes the rows beyond the history's
 * limit.
 */
export function runStatements({ name, runs, skips, currentJobId }: ScheduleState, origin: RunOrigin): Statement[] {
  const insert = sql`
    insert into reprise_runs (schedule, number, job_id, started_by, actor, due_at, skipped)
    values (${name}, ${runs}, ${skips > 0 ? null : currentJobId}, ${origin.trigger}, ${origin.actor}, ${origin.dueAt}, ${skips})
    on conflict (schedule, number) do update set skipped = excluded.skipped`;
  return [
    { sql: insert },
    { sql: sql`delete from reprise_runs where schedule = ${name} and number <= ${runs - LIMITS.runsKept}` },
  ];
}

export function endRunStatement(schedule: string, jobId: number, outcome: 'succeeded' | 'failed'): Statement {
  return { sql: sql`update reprise_runs set outcome = ${outcome} where schedule = ${schedule} and job_id = ${jobId}` };
}

export function deleteRunsStatement(schedule: string): Statement {
  return { sql: sql`delete from reprise_runs where schedule = ${schedule}` };
}

/** Those of the jobs that are in the history of their schedule. Deleting a schedule deletes its history. */
export function runsInHistoryRows(runs: readonly { schedule: string; id: number }[]): Statement<{ id: number }> {
  return {
    input: inputOf(runs, { id: integer(({ id }) => id), schedule: text(({ schedule }) => schedule) }),
    sql: sql`
      select input.id from input where (
        select 1 from reprise_runs r where r.schedule = input.schedule and r.job_id = input.id
        order by r.number desc limit 1) is not null`,
  };
}

/**
 * Makes one of the schedule's waiting replays due now. A waiting run that is not the schedule's current job is delayed
 * only because runs must not overlap.
 */
export function wakeNextReplayStatement(schedule: string, now: number): Statement {
  const next = sql`
    select r.job_id from reprise_runs r
    where r.schedule = ${schedule} and r.job_id <> (select holder from reprise_schedules where name = ${schedule})
      and (select case when token = 0 then due_at end from reprise_live where ${equalsColumn('id', 'r.job_id')}) > ${now}
    order by r.number limit 1`;
  return { sql: sql`update reprise_live set due_at = ${now} where id = (${next}) and token < 1` };
}

interface RunRow extends Pick<ScheduleRun, 'number' | 'trigger' | 'actor' | 'skipped'> {
  schedule: string;
  jobId: number | null;
  dueAt: number;
  ended: 'succeeded' | 'failed' | null;
  /** Null when the job is gone. */
  status: StoredStatus | null;
  token: number | null;
  nextAttemptAt: number | null;
}

const RUN_COLUMNS = sql`
  r.schedule, r.number, r.job_id as "jobId", r.started_by as "trigger", r.actor, r.due_at as "dueAt", r.skipped,
  r.outcome as ended, case when j.id is not null then ${STORED_STATUS} end as status, l.token,
  l.due_at as "nextAttemptAt"`;

const WITH_JOB = sql`left join reprise_jobs j on ${equalsColumn('j.id', 'r.job_id')} ${WITH_STATE}`;

const RUN_STATUS: Record<StoredStatus, ScheduleRun['status']> = {
  queued: 'queued',
  retrying: 'retrying',
  replaying: 'retrying',
  succeeded: 'succeeded',
  resolved: 'succeeded',
  pending: 'failed',
  discarded: 'discarded',
};

function toRun(row: RunRow): ScheduleRun {
  const { number, jobId, trigger, actor, dueAt, skipped, ended, status, token, nextAttemptAt } = row;
  const ofJob =
    status === null ? (ended ?? 'removed') : token && status !== 'discarded' ? 'running' : RUN_STATUS[status];
  return {
    number,
    jobId: jobId === null ? null : formatId('job', jobId),
    trigger,
    actor,
    dueAt: new Date(dueAt),
    status: jobId === null ? 'skipped' : ofJob,
    skipped,
    nextRetryAt: ofJob === 'retrying' && nextAttemptAt !== null ? new Date(nextAttemptAt) : null,
  };
}

interface HistoryRow extends RunRow, Omit<HistoryLine, 'run' | 'startedAt' | 'lateMs'> {
  startedAt: number | null;
  claimedAt: number | null;
  extras: string | null;
}

function lateMsOf(row: HistoryRow, now: number): number | null {
  const { trigger, attempt, status, token, dueAt, startedAt, claimedAt, extras } = row;
  const inFirstAttempt = attempt === null && status === 'queued';
  if (trigger === 'manual' || (attempt !== 1 && !inFirstAttempt)) return null;
  const lateMs = (readExtras(extras).firstStartedAt ?? startedAt ?? (token ? claimedAt : null) ?? now) - dueAt;
  return lateMs >= LATE_MS ? lateMs : null;
}

/** The latest runs of each of the schedules, latest first. */
export async function readRecentRuns(store: Store, names: readonly string[]): Promise<Map<string, ScheduleRun[]>> {
  const rows = await store.rows<RunRow>({
    input: nameInput(names),
    sql: sql`
      select ${RUN_COLUMNS} from input
        join reprise_schedules s on ${equalsInput('s.name', 'name')}
        join reprise_runs r on ${equalsColumn('r.schedule', 's.name')} and r.number > s.runs - ${raw(String(RECENT_RUNS))} ${WITH_JOB}
      order by r.number desc`,
  });
  const runs = new Map(names.map((name): [string, ScheduleRun[]] => [name, []]));
  for (const row of rows) runs.get(row.schedule)?.push(toRun(row));
  return runs;
}

/** A line for each attempt, the latest run first. */
export async function readHistory(
  store: Store,
  name: string,
  limit: number,
  offset: number,
  scope?: ResolvedScope,
): Promise<List<HistoryLine>> {
  // A schedule may have been moved from a queue that is outside the scope.
  const chosen = where([
    sql`r.schedule = ${name}`,
    scope &&
      sql`not exists (select 1 from reprise_jobs o where ${equalsColumn('o.id', 'r.job_id')} and o.queue not in (${scope.selectNames}))`,
  ]);
  const attempts = sql`left join reprise_attempts a on ${equalsColumn('a.job_id', 'r.job_id')}`;
  const page: Statement<HistoryRow> = {
    sql: sql`
      select ${RUN_COLUMNS}, a.number as attempt, a.actor as "replayedBy", a.started_at as "startedAt",
        a.duration_ms as "durationMs", a.outcome, x.step, x.message as error, l.claimed_at as "claimedAt", j.extras
      from reprise_runs r ${WITH_JOB} ${attempts} left join reprise_errors x on ${equalsColumn('x.id', 'a.error_id')}
      ${chosen} order by r.number desc, a.number desc limit ${limit} offset ${offset}`,
  };
  const count: Statement<Counted> = {
    sql: sql`select count(*) as total from reprise_runs r ${attempts} ${chosen}`,
  };
  const [rows, counted] = await store.scan([page, count]);
  const items = rows.map((row) => {
    const { attempt, replayedBy, startedAt, durationMs, outcome, step, error } = row;
    const started = startedAt === null ? null : new Date(startedAt);
    const lateMs = lateMsOf(row, store.now());
    return { run: toRun(row), attempt, replayedBy, startedAt: started, lateMs, durationMs, outcome, step, error };
  });
  return { items, total: totalOf(counted) };
}
