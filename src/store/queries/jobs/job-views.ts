import sql, { join, raw, type Sql } from 'sql-template-tag';
import { isSettling } from '../../../core/bridges/settling.ts';
import type { ContentFilter } from '../../../core/dlq/content-filter.ts';
import { FirstInOrder } from '../../../core/first-in-order.ts';
import { formatId, parseId } from '../../../core/id.ts';
import { NEVER_DUE } from '../../../core/jobs/due-time.ts';
import type { JobSummary } from '../../../core/jobs/job-view.ts';
import type { Placement } from '../../../core/jobs/placement.ts';
import { type Status, type StoredStatus, shownStatus } from '../../../core/jobs/status.ts';
import { type Counted, type Statement, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { queueInScope, type ResolvedScope } from '../access/resolved-scope.ts';
import { ContentScan } from '../dlq/content-scan.ts';
import { placementConditions } from '../dlq/entry-filter.ts';
import { jobIdList } from '../dlq/job-id-list.ts';
import { STORED_STATUS, WITH_STATE } from './job-states.ts';

interface JobRow extends Placement {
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
  j.group_name as "group", j.order_key as "orderKey",
  (select coalesce(max(number), 0) from reprise_attempts where job_id = j.id) as attempts`;

export function jobRow(id: number): Statement<JobRow> {
  return { sql: sql`select ${SUMMARY} from reprise_jobs j ${WITH_STATE} where j.id = ${id}` };
}

/** What selects jobs in any status. */
interface JobSelection extends ContentFilter {
  readonly statuses: readonly Status[];
  readonly queue?: string;
  readonly group?: string;
  readonly orderKey?: string;
  readonly q?: string;
  readonly ids?: readonly string[];
  readonly scope?: ResolvedScope;
}

export function jobRows(store: Store, selection: JobSelection, limit: number, offset: number): Statement<JobRow> {
  return {
    sql: sql`select ${SUMMARY} ${selectedJobs(store, selection)} order by j.id desc limit ${limit} offset ${offset}`,
  };
}

export function countJobs(store: Store, selection: JobSelection): Statement<Counted> {
  return { sql: sql`select count(*) as total ${selectedJobs(store, selection)}` };
}

/** Counts the jobs of a selection that has a `where` or `text` filter, and reads one page of them. */
export async function matchJobs(
  store: Store,
  selection: JobSelection,
  limit: number,
  offset: number,
): Promise<{ total: number; rows: JobRow[] }> {
  const newest = new FirstInOrder<number>(limit + offset, (a, b) => b - a);
  let total = 0;
  const scan = new ContentScan(store, selection, ({ id }) => {
    total++;
    newest.add(id);
  });
  await scan.all({
    lead: { table: 'reprise_jobs', alias: 'j' },
    from: sql`reprise_jobs j ${WITH_STATE}`,
    conditions: jobConditions(store, selection),
    columns: sql`j.queue`,
  });
  const ids = newest.items.slice(offset).map((id) => formatId('job', id));
  const rows = await store.rows<JobRow>({
    sql: sql`select ${SUMMARY} from reprise_jobs j ${WITH_STATE} where j.id in (${jobIdList(ids)}) order by j.id desc`,
  });
  return { total, rows };
}

function selectedJobs(store: Store, selection: JobSelection): Sql {
  const { statuses, queue, orderKey } = selection;
  // The index of order keys begins with the queue.
  const live = [
    ...placementConditions(selection, 'w'),
    orderKey !== undefined && queue !== undefined && sql`w.queue = ${queue}`,
  ];
  const entries = [sql`f.status in (${join([...statuses])})`, ...placementConditions(selection, 'f')];
  // Most jobs have succeeded. When those are not wanted, start from the live rows and entries instead of scanning all
  // jobs.
  const unsuccessful =
    !statuses.includes('succeeded') &&
    sql`j.id in (select id from reprise_live w ${where(live)} union all select id from reprise_entries f ${where(entries)})`;
  return sql`from reprise_jobs j ${WITH_STATE} ${where([...jobConditions(store, selection), unsuccessful])}`;
}

function jobConditions(store: Store, selection: JobSelection): (Sql | false | undefined)[] {
  const { statuses, queue, q, ids } = selection;
  const id = q === undefined ? null : parseId('job', q);
  return [
    sql`case when e.id is null and l.token <> 0 then 'running' else ${STORED_STATUS} end in (${join([...statuses])})`,
    ids && sql`j.id in (${jobIdList(ids)})`,
    queue !== undefined && sql`j.queue = ${queue}`,
    queueInScope(selection.scope, 'j.queue'),
    ...placementConditions(selection, 'j'),
    q !== undefined && (id === null ? sql`${raw(store.dialect.position)}(j.payload, ${q}) > 0` : sql`j.id = ${id}`),
  ];
}

export function toJobSummary({
  id,
  queue,
  group,
  orderKey,
  status,
  token,
  attempts,
  createdAt,
  dueAt,
}: JobRow): JobSummary {
  const running = Boolean(token);
  return {
    id: formatId('job', id),
    queue,
    group,
    orderKey,
    status: shownStatus(status, running),
    running,
    ...(isSettling({ dueAt }) && { settling: true }),
    attempts,
    createdAt: new Date(createdAt),
    dueAt: dueAt === null || dueAt >= NEVER_DUE || running ? null : new Date(dueAt),
  };
}
