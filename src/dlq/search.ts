import type { z } from 'zod';
import { hasContentFilter } from '../core/dlq/content-filter.ts';
import type { EntryDetail, EntryPage } from '../core/dlq/entry-view.ts';
import type { jobSearchSchema, searchSchema } from '../core/dlq/filter.ts';
import { parseId } from '../core/id.ts';
import type { JobDetail, JobProgress, JobSummary } from '../core/jobs/job-view.ts';
import { STATUSES } from '../core/jobs/status.ts';
import type { List } from '../core/list.ts';
import { withHoldAndBlocking, withHolds } from '../flow/job-holds.ts';
import type { ResolvedScope } from '../store/queries/access/resolved-scope.ts';
import type { Selection } from '../store/queries/dlq/entry-filter.ts';
import { type EntryRow, entryRows, entryRowsById, toEntry } from '../store/queries/dlq/entry-views.ts';
import { countEntries, isCountedByScanning, type Range, selectEntries } from '../store/queries/dlq/find-entries.ts';
import { byLastFailure, matchRange } from '../store/queries/dlq/read-selected.ts';
import { contentRows, toContents } from '../store/queries/jobs/job-contents.ts';
import { countJobs, jobRow, jobRows, matchJobs, toJobSummary } from '../store/queries/jobs/job-views.ts';
import { progressRow, toProgress } from '../store/queries/jobs/progress.ts';
import { countRows, toCounts } from '../store/queries/stats/counts.ts';
import { type Statement, totalOf } from '../store/statement.ts';
import type { Store } from '../store/store.ts';
import { READING, select } from './select.ts';

const SPARSE_MATCHES = 10_000;

export async function searchEntries(
  store: Store,
  { limit, offset, cursor, ids, ...filter }: z.output<typeof searchSchema>,
  scope?: ResolvedScope,
): Promise<EntryPage> {
  const selection = { ...select(filter, READING), ids, scope };
  const [lastFailedAt, id = 0] = cursor?.split('-').map(Number) ?? [];
  const below = lastFailedAt === undefined ? undefined : { lastFailedAt, id };
  // One row more than the page shows whether there is another.
  const [rows, total] = await readPage(store, selection, { order: 'desc', limit: limit + 1, offset, below });
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    events: rows.slice(0, limit).map(toEntry),
    total,
    limit,
    offset,
    cursor: last ? `${last.lastFailedAt}-${last.id}` : null,
  };
}

async function readPage(store: Store, selection: Selection, range: Range): Promise<[EntryRow[], number]> {
  if (hasContentFilter(selection)) {
    const { total, items } = await matchRange(store, selection, range);
    const rows = await store.rows(entryRowsById(items.map(({ id }) => id)));
    return [rows.sort((a, b) => byLastFailure(b, a)), total];
  }
  const page = (sparse: boolean): Statement<EntryRow> =>
    entryRows(selectEntries(store, selection, { ...range, sparse }));
  const count = countEntries(store, selection);
  if (!isCountedByScanning(selection)) {
    // A search by `q` only follows indexes, but any number of entries may have the same search key. So it uses
    // `lookUp`, which may take as long as a scan, and not `read`.
    const [rows, counted] = await store[selection.q === undefined ? 'scan' : 'lookUp']([page(false), count]);
    return [rows, totalOf(counted)];
  }
  // Here the count has to read every candidate row, so it runs first. Its result decides whether the page is read at
  // all, and which query plan reads it.
  const total = totalOf((await store.scan([count]))[0]);
  return [total === 0 ? [] : (await store.scan([page(total <= SPARSE_MATCHES)]))[0], total];
}

export async function searchJobs(
  store: Store,
  search: z.output<typeof jobSearchSchema>,
  scope?: ResolvedScope,
): Promise<List<JobSummary>> {
  const { items, total } = await readJobPage(store, search, scope);
  return { items: await withHolds(store, items), total };
}

async function readJobPage(
  store: Store,
  { status, limit, offset, ...filter }: z.output<typeof jobSearchSchema>,
  scope: ResolvedScope | undefined,
): Promise<List<JobSummary>> {
  const selection = { statuses: status === undefined || status === 'all' ? STATUSES : status, ...filter, scope };
  const { queue, q, ids, group, orderKey } = filter;
  if (hasContentFilter(filter)) {
    const { total, rows } = await matchJobs(store, selection, limit, offset);
    return { items: rows.map(toJobSummary), total };
  }
  if ((q ?? ids ?? group ?? orderKey) !== undefined) {
    const [rows, counted] = await store.scan([jobRows(store, selection, limit, offset), countJobs(store, selection)]);
    return { items: rows.map(toJobSummary), total: totalOf(counted) };
  }
  const counts = toCounts((await store.lookUp([countRows(queue, scope)]))[0]);
  const total = selection.statuses.reduce((sum, name) => sum + counts[name], 0);
  // The limit is lowered to the number of jobs that remain, so that the database stops scanning after the last match.
  const [rows] =
    total > offset ? await store.scan([jobRows(store, selection, Math.min(limit, total - offset), offset)]) : [[]];
  return { items: rows.map(toJobSummary), total };
}

export async function findJobSummary(store: Store, publicId: string): Promise<JobSummary | null> {
  const [row] = await store.rows(jobRow(parseId('job', publicId) ?? 0));
  return row ? withHoldAndBlocking(store, toJobSummary(row)) : null;
}

export async function findJob(store: Store, publicId: string): Promise<JobDetail | null> {
  const id = parseId('job', publicId) ?? 0;
  const [[job], [progress], ...rows] = await store.read([jobRow(id), progressRow(id), ...contentRows([id])]);
  const content = toContents(...rows).get(id)?.content;
  if (!job || !content) return null;
  return { ...(await withHoldAndBlocking(store, toJobSummary(job))), ...toProgress(progress), ...content };
}

export async function findProgress(store: Store, publicId: string): Promise<JobProgress | null> {
  const id = parseId('job', publicId) ?? 0;
  const [[job], [progress]] = await store.read([jobRow(id), progressRow(id)]);
  return job ? toProgress(progress) : null;
}

export async function findEntry(store: Store, publicId: string): Promise<EntryDetail | null> {
  const id = parseId('job', publicId) ?? 0;
  const [[row], ...rows] = await store.read([entryRowsById([id]), ...contentRows([id])]);
  const found = toContents(...rows).get(id);
  if (!row || !found) return null;
  return withHoldAndBlocking(store, { ...toEntry(row), createdAt: new Date(found.job.createdAt), ...found.content });
}
