import sql, { join, raw, type Sql } from 'sql-template-tag';
import { formatId, parseId } from '../../../core/id.ts';
import type { JobSummary } from '../../../core/jobs/job-view.ts';
import { type Status, type StoredStatus, shownStatus } from '../../../core/jobs/status.ts';
import { type Counted, type Statement, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { jobIdList } from '../dlq/job-id-list.ts';
import { STORED_STATUS, WITH_STATE } from './job-states.ts';

interface JobRow {
  id: number;
  queue: string;
  status: StoredStatus;
  token: number | null;
  attempts: number;
  createdAt: number;
  dueAt: number | null;
}

const SUMMARY = sql`
  j.id, j.queue, ${STORED_STATUS} as status, l.token, j.created_at as "createdAt", l.due_at as "dueAt",
  (select coalesce(max(number), 0) from reprise_attempts where job_id = j.id) as attempts`;

export function jobRow(id: number): Statement<JobRow> {
  return { sql: sql`select ${SUMMARY} from reprise_jobs j ${WITH_STATE} where j.id = ${id}` };
}

/** What selects jobs in any status. */
interface JobSelection {
  readonly statuses: readonly Status[];
  readonly queue?: string;
  readonly q?: string;
  readonly ids?: readonly string[];
}

export function jobRows(store: Store, selection: JobSelection, limit: number, offset: number): Statement<JobRow> {
  return {
    sql: sql`select ${SUMMARY} ${selectedJobs(store, selection)} order by j.id desc limit ${limit} offset ${offset}`,
  };
}

export function countJobs(store: Store, selection: JobSelection): Statement<Counted> {
  return { sql: sql`select count(*) as total ${selectedJobs(store, selection)}` };
}

function selectedJobs(store: Store, { statuses, queue, q, ids }: JobSelection): Sql {
  const wanted = join([...statuses]);
  const id = q === undefined ? null : parseId('job', q);
  const conditions = where([
    sql`case when e.id is null and l.token <> 0 then 'running' else ${STORED_STATUS} end in (${wanted})`,
    // Most jobs have succeeded. When those are not wanted, start from the live rows and entries instead of scanning all
    // jobs.
    !statuses.includes('succeeded') &&
      sql`j.id in (select id from reprise_live union all select id from reprise_entries where status in (${wanted}))`,
    ids && sql`j.id in (${jobIdList(ids)})`,
    queue !== undefined && sql`j.queue = ${queue}`,
    q !== undefined && (id === null ? sql`${raw(store.dialect.position)}(j.payload, ${q}) > 0` : sql`j.id = ${id}`),
  ]);
  return sql`from reprise_jobs j ${WITH_STATE} ${conditions}`;
}

export function toJobSummary({ id, queue, status, token, attempts, createdAt, dueAt }: JobRow): JobSummary {
  const running = Boolean(token);
  return {
    id: formatId('job', id),
    queue,
    status: shownStatus(status, running),
    running,
    attempts,
    createdAt: new Date(createdAt),
    dueAt: dueAt === null || running ? null : new Date(dueAt),
  };
}
