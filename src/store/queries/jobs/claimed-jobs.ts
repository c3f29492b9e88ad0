import sql, { raw, type Sql } from 'sql-template-tag';
import { type JobState, PRIORITY } from '../../../core/jobs/job-state.ts';
import type { Dialect } from '../../driver.ts';
import { equalsColumn } from '../../lookups.ts';
import type { Statement } from '../../statement.ts';
import { COMMON_STATE_COLUMNS, COMMON_STATE_FIELDS, type Sparse } from './job-states.ts';

/** A job as a worker gets it. */
export interface ClaimedJob extends JobState {
  readonly payload: string;
  readonly createdAt: number;
  /** JSON left by the last `Snooze` of an earlier attempt. */
  readonly earlierState: string | null;
  readonly extras: string | null;
}

/** The fields that few jobs have. Every column slows a claim down, even an empty one, so they are read as one JSON list. */
const RARE_COLUMNS = raw(
  'e.reason, e.replay_id, nullif(l.losses, 0), l.actor, l.snooze_state, e.snooze_state, l.group_name, l.order_key',
);
type Text = string | null;
type RareFields = [JobState['reason'], number | null, number | null, Text, Text, Text, Text, Text];
const NO_RARE_FIELDS: RareFields = [null, null, null, null, null, null, null, null];

export interface ClaimedRow extends Partial<Sparse<ClaimedJob>> {
  rare?: string | null;
  /** In a narrow row, the values of `PACKED_FIELDS` as a JSON list. It is null for a job of the usual kind. */
  packed?: string | null;
}

const PACKED_FIELDS = [...Object.keys(COMMON_STATE_FIELDS), 'extras', 'rare'];

/**
 * Reads the jobs that are leased under `token`. `columns` may use the live row `l`, the job `j` and the entry `e`. A
 * job at version 0 has never changed state and cannot have an entry, so that lookup is skipped.
 */
export function leasedRows<Row>(token: number, columns: Sql): Statement<Row> {
  return {
    sql: sql`
      select l.id, j.payload, j.extras, ${columns}
      from (select *, case when version > 0 then id end as entry_id from reprise_live) l
        join reprise_jobs j on ${equalsColumn('j.id', 'l.id')} left join reprise_entries e on ${equalsColumn('e.id', 'l.entry_id')}
      where l.token = ${token} and l.token <> 0`,
  };
}

/**
 * What most of a claim's jobs are like. A `plain` job is new, and was added with no option that a worker needs to know.
 * A `placed` job is plain but for its group or order key.
 */
export type UsualJob = 'plain' | 'placed' | 'other';

export function kindOfJob(job: ClaimedJob): UsualJob {
  if (job.version > 0 || job.priority !== PRIORITY.normal || job.extras !== null) return 'other';
  return (job.group ?? job.orderKey) === null ? 'plain' : 'placed';
}

/** Reads the jobs that a claim has just taken. Any job is read whole, but those of the usual kind are read most quickly. */
export function claimedRows(dialect: Dialect, token: number, usual: UsualJob = 'other'): Statement<ClaimedRow> {
  if (usual !== 'other') return narrowRows(dialect, token, usual === 'placed');
  return leasedRows(token, sql`${COMMON_STATE_COLUMNS}, j.created_at as "createdAt", ${rareList(dialect)} as rare`);
}

function narrowRows(dialect: Dialect, token: number, isPlaced: boolean): Statement<ClaimedRow> {
  const placement = raw(isPlaced ? ', l.group_name as "group", l.order_key as "orderKey"' : '');
  const isUnusual = raw(
    `l.version > 0 or l.attempts > 0 or l.losses > 0 or l.priority <> ${PRIORITY.normal}
      or coalesce(j.extras, l.actor, l.snooze_state${isPlaced ? '' : ', l.group_name, l.order_key'}) is not null`,
  );
  // Without the `||`, SQLite would nest the list of rare fields as JSON, and PostgreSQL as text.
  const values = sql`${raw(Object.values(COMMON_STATE_FIELDS).join(', '))}, j.extras, '' || ${rareList(dialect)}`;
  return {
    sql: sql`
      select l.id, j.payload, l.due_at as "dueAt", j.created_at as "createdAt" ${placement},
        case when ${isUnusual} then (
          select cast(${raw(dialect.jsonArray)}(${values}) as text)
          from (select 1) as one_row left join reprise_entries e on ${equalsColumn('e.id', 'l.id')}
        ) end as packed
      from reprise_live l join reprise_jobs j on ${equalsColumn('j.id', 'l.id')}
      where l.token = ${token} and l.token <> 0`,
  };
}

function rareList({ jsonArray }: Dialect): Sql {
  const hasRare = raw(
    `l.losses > 0 or e.replay_id is not null
      or coalesce(e.reason, l.actor, l.snooze_state, e.snooze_state, l.group_name, l.order_key) is not null`,
  );
  return sql`case when ${hasRare} then cast(${raw(jsonArray)}(${RARE_COLUMNS}) as text) end`;
}

function unpack(row: ClaimedRow, packed: string): ClaimedRow {
  const values: unknown[] = JSON.parse(packed);
  return { ...row, ...Object.fromEntries(PACKED_FIELDS.map((name, index) => [name, values[index]])) };
}

/** The jobs that a claim has read, in the order that they are to run. */
export function toClaimed(
  rows: readonly ClaimedRow[],
  { token }: { token: number },
  { queue }: { queue: string },
): ClaimedJob[] {
  return rows
    .map((read): ClaimedJob => {
      const row = read.packed ? unpack(read, read.packed) : read;
      const rare: RareFields = row.rare ? JSON.parse(row.rare) : NO_RARE_FIELDS;
      return {
        id: row.id as number,
        queue,
        group: row.group ?? rare[6],
        orderKey: row.orderKey ?? rare[7],
        status: row.status ?? 'queued',
        version: row.version ?? 0,
        attempts: row.attempts ?? 0,
        retriesUsed: row.retriesUsed ?? 0,
        firstFailedAt: row.firstFailedAt ?? null,
        lastFailedAt: row.lastFailedAt ?? null,
        reason: rare[0],
        causeId: row.causeId ?? null,
        replayId: rare[1],
        dueAt: row.dueAt as number,
        priority: row.priority ?? PRIORITY.normal,
        token,
        losses: rare[2] ?? 0,
        actor: rare[3],
        snoozeState: rare[4],
        earlierState: rare[5],
        payload: row.payload as string,
        createdAt: row.createdAt as number,
        extras: row.extras ?? null,
      };
    })
    .sort((a, b) => a.priority - b.priority || (a.dueAt ?? 0) - (b.dueAt ?? 0) || a.id - b.id);
}
