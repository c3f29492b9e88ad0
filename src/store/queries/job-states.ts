import sql, { raw, type Sql } from 'sql-template-tag';
import { type JobState, PRIORITY } from '../../core/job-state.ts';
import { idInput } from '../statement.ts';
import type { Store } from '../store.ts';

/** Joins what is known of the job `j`: its live row `l` and its entry `e`. */
export const WITH_STATE: Sql = raw(
  'left join reprise_live l on l.id == j.id left join reprise_entries e on e.id == j.id',
);

/** A job with neither an entry nor a live row has succeeded. */
export const STORED_STATUS: Sql = raw(`coalesce(e.status, case when l.id is null then 'succeeded' else 'queued' end)`);

/** A `JobState`, from `j`, `l` and `e`. A job that has succeeded shows no attempts here: nothing is decided by them. */
export const STATE_COLUMNS: Sql = sql`
  j.id, j.queue, ${STORED_STATUS} as status,
  coalesce(l.version, e.version, 0) as version, coalesce(l.attempts, e.attempts, 0) as attempts,
  coalesce(e.retries_used, 0) as "retriesUsed", e.first_failed_at as "firstFailedAt", e.reason,
  e.cause_id as "causeId", e.replay_id as "replayId",
  l.due_at as "dueAt", coalesce(l.priority, ${raw(String(PRIORITY.normal))}) as priority,
  coalesce(l.token, 0) as token, coalesce(l.losses, 0) as losses, l.actor, l.snooze_state as "snoozeState"`;

export interface ReadJob extends JobState {
  readonly leaseUntil: number | null;
  /** Read, like `extras`, only for a `queued` job, which an action may turn into an entry. */
  readonly payload: string | null;
  readonly extras: string | null;
}

/** The current state of those of the jobs that exist. */
export async function readJobStates(store: Store, ids: readonly number[]): Promise<Map<number, ReadJob>> {
  const jobs = await store.rows<ReadJob>({
    input: idInput(ids),
    sql: sql`
      select ${STATE_COLUMNS}, l.lease_until as "leaseUntil",
        case when l.id is not null and e.id is null then j.payload end as payload,
        case when l.id is not null and e.id is null then j.extras end as extras
      from input join reprise_jobs j on j.id == input.id ${WITH_STATE}`,
  });
  return new Map(jobs.map((job) => [job.id, job]));
}
