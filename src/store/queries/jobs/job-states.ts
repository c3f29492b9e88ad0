import sql, { raw, type Sql } from 'sql-template-tag';
import type { UndoRecord } from '../../../core/dlq/undo-point.ts';
import { type JobState, NO_LEASE, PRIORITY } from '../../../core/jobs/job-state.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { idInput } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** Joins what is known of the job `j`: its live row `l` and its entry `e`. */
export const WITH_STATE: Sql = sql`left join reprise_live l on ${equalsColumn('l.id', 'j.id')} left join reprise_entries e on ${equalsColumn('e.id', 'j.id')}`;

/** A job with neither an entry nor a live row has succeeded. */
export const STORED_STATUS: Sql = raw(`coalesce(e.status, case when l.id is null then 'succeeded' else 'queued' end)`);

/**
 * The version that users see on the entry `e`. Only an operator's action changes it, so an automatic retry does not
 * cause a version conflict.
 */
export const SHOWN_VERSION: Sql = raw('coalesce(e.acted_version, 0)');

/** The fields of a `JobState` that most jobs have. The usual values come as null, which is far cheaper to send and to read. */
export const COMMON_STATE_FIELDS: Readonly<Record<string, string>> = {
  status: 'e.status',
  version: 'nullif(coalesce(l.version, e.version), 0)',
  attempts: 'nullif(coalesce(l.attempts, e.attempts), 0)',
  retriesUsed: 'nullif(e.retries_used, 0)',
  firstFailedAt: 'e.first_failed_at',
  lastFailedAt: 'e.last_failed_at',
  causeId: 'e.cause_id',
  dueAt: 'l.due_at',
  priority: `nullif(l.priority, ${PRIORITY.normal})`,
};

export const COMMON_STATE_COLUMNS: Sql = raw(
  Object.entries(COMMON_STATE_FIELDS)
    .map(([name, value]) => `${value} as "${name}"`)
    .join(', '),
);

/**
 * All the fields of a `JobState` except its id, queue and token, from the live row `l` and the entry `e`. A job that
 * has succeeded is read with zero attempts, which is harmless because no decision depends on that number.
 */
export const STATE_COLUMNS: Sql = sql`
  ${COMMON_STATE_COLUMNS}, e.reason, e.replay_id as "replayId", nullif(l.losses, 0) as losses, l.actor, l.snooze_state as "snoozeState",
  coalesce(l.group_name, e.group_name) as "group", coalesce(l.order_key, e.order_key) as "orderKey"`;

/** A job as it is read with `STATE_COLUMNS`. */
export type Sparse<Job> = { -readonly [Field in keyof Job]: Job[Field] | null };

/** Replaces the nulls that stand for the usual values in a row read with `STATE_COLUMNS`. */
export function completeState<Job extends JobState>(row: Sparse<Job>): Job {
  const state: Sparse<JobState> = row;
  state.status ??= state.dueAt === null ? 'succeeded' : 'queued';
  state.version ??= 0;
  state.attempts ??= 0;
  state.retriesUsed ??= 0;
  state.priority ??= PRIORITY.normal;
  state.token ??= NO_LEASE;
  state.losses ??= 0;
  return row as Job;
}

export interface ReadJob extends JobState, UndoRecord {
  /** The version that its entry shows. */
  readonly shownVersion: number;
  readonly leaseUntil: number | null;
  /** Read, like `extras`, only for a `queued` job, which an action may turn into an entry. */
  readonly payload: string | null;
  readonly extras: string | null;
}

/** The current state of those of the jobs that exist. */
export function readJobStates(store: Store, ids: readonly number[]): Promise<Map<number, ReadJob>> {
  const select = sql`
    select j.id, j.queue, l.token, ${STATE_COLUMNS}, l.lease_until as "leaseUntil",
      ${SHOWN_VERSION} as "shownVersion", e.undo_point as "undoPoint",
      case when e.status = 'discarded' then e.snooze_state end as "keptState",
      case when l.id is not null and e.id is null then j.payload end as payload,
      case when l.id is not null and e.id is null then j.extras end as extras
    from input join reprise_jobs j on ${equalsInput('j.id', 'id')} ${WITH_STATE}`;
  return readStates(store, ids, select);
}

/** Like `readJobStates`, but faster, and only for the jobs that are entries. */
export function readEntryStates(store: Store, ids: readonly number[]): Promise<Map<number, JobState>> {
  const select = sql`
    select e.id, e.queue, l.token, ${STATE_COLUMNS}
    from input join reprise_entries e on ${equalsInput('e.id', 'id')} left join reprise_live l on ${equalsColumn('l.id', 'e.id')}`;
  return readStates(store, ids, select);
}

/** Runs a select that has `STATE_COLUMNS` on these ids. */
export async function readStates<Job extends JobState>(
  store: Store,
  ids: readonly number[],
  select: Sql,
): Promise<Map<number, Job>> {
  const states = new Map<number, Job>();
  for (const row of await store.rows<Sparse<Job>>({ input: idInput(ids), sql: select })) {
    const job = completeState(row);
    states.set(job.id, job);
  }
  return states;
}
