import sql, { raw, type Sql } from 'sql-template-tag';
import { type JobState, PRIORITY } from '../../../core/jobs/job-state.ts';
import type { Dialect } from '../../driver.ts';
import { equalsColumn } from '../../lookups.ts';
import type { Statement } from '../../statement.ts';
import { COMMON_STATE_COLUMNS, type Sparse } from './job-states.ts';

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

export interface ClaimedRow extends Sparse<ClaimedJob> {
  rare: string | null;
}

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

/** Reads the jobs that a claim has just taken. */
export function claimedRows({ jsonArray }: Dialect, token: number): Statement<ClaimedRow> {
  const hasRare = raw(
    `l.losses > 0 or e.replay_id is not null
      or coalesce(e.reason, l.actor, l.snooze_state, e.snooze_state, l.group_name, l.order_key) is not null`,
  );
  const rare = sql`case when ${hasRare} then cast(${raw(jsonArray)}(${RARE_COLUMNS}) as text) end as rare`;
  return leasedRows(token, sql`${COMMON_STATE_COLUMNS}, j.created_at as "createdAt", ${rare}`);
}

/** The jobs that a claim has read, in the order that they are to run. */
export function toClaimed(
  rows: readonly ClaimedRow[],
  { token }: { token: number },
  { queue }: { queue: string },
): ClaimedJob[] {
  return rows
    .map((row): ClaimedJob => {
      const rare: RareFields = row.rare === null ? NO_RARE_FIELDS : JSON.parse(row.rare);
      return {
        id: row.id as number,
        queue,
        group: rare[6],
        orderKey: rare[7],
        status: row.status ?? 'queued',
        version: row.version ?? 0,
        attempts: row.attempts ?? 0,
        retriesUsed: row.retriesUsed ?? 0,
        firstFailedAt: row.firstFailedAt,
        lastFailedAt: row.lastFailedAt,
        reason: rare[0],
        causeId: row.causeId,
        replayId: rare[1],
        dueAt: row.dueAt,
        priority: row.priority ?? PRIORITY.normal,
        token,
        losses: rare[2] ?? 0,
        actor: rare[3],
        snoozeState: rare[4],
        earlierState: rare[5],
        payload: row.payload as string,
        createdAt: row.createdAt as number,
        extras: row.extras,
      };
    })
    .sort((a, b) => a.priority - b.priority || (a.dueAt ?? 0) - (b.dueAt ?? 0) || a.id - b.id);
}
