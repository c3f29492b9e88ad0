import type { z } from 'zod';
import type { jobSearchSchema, searchSchema } from '../core/filter.ts';
import { parseId } from '../core/id.ts';
import { ENTRY_STATUSES, STATUSES } from '../core/status.ts';
import type { EntryDetail, EntryPage, JobDetail, JobSummary, List } from '../core/views.ts';
import { COUNT_ROWS, toCounts } from '../store/queries/counts.ts';
import { entryRow, entryRows, toEntry } from '../store/queries/entry-views.ts';
import { countEntries, selectEntries } from '../store/queries/find-entries.ts';
import {
  attemptRows,
  countJobs,
  jobRow,
  jobRows,
  payloadRow,
  toContent,
  toJobSummary,
} from '../store/queries/job-views.ts';
import type { Store } from '../store/store.ts';
import { select } from './select.ts';

export async function searchEntries(
  store: Store,
  { limit, offset, cursor, ...filter }: z.output<typeof searchSchema>,
): Promise<EntryPage> {
  const selection = select(filter, { takes: ENTRY_STATUSES, byDefault: ['pending'] });
  const [lastFailedAt, id = 0] = cursor?.split('-').map(Number) ?? [];
  const below = lastFailedAt === undefined ? undefined : { lastFailedAt, id };
  // One row more than the page shows whether there is another.
  const page = entryRows(selectEntries(store, selection, { order: 'desc', limit: limit + 1, offset, below }));
  const statements = [page, countEntries(store, selection)] as const;
  const [rows, [counted]] = await (selection.q === undefined ? store.scan(statements) : store.read(statements));
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    events: rows.slice(0, limit).map(toEntry),
    total: counted?.total ?? 0,
    limit,
    offset,
    cursor: last ? `${last.lastFailedAt}-${last.id}` : null,
  };
}

export async function searchJobs(
  store: Store,
  { status, queue, q, limit, offset }: z.output<typeof jobSearchSchema>,
): Promise<List<JobSummary>> {
  const selection = { statuses: status === undefined || status === 'all' ? STATUSES : status, queue, q };
  const page = jobRows(store, selection, limit, offset);
  if (q !== undefined) {
    const [rows, [counted]] = await store.scan([page, countJobs(store, selection)]);
    return { items: rows.map(toJobSummary), total: counted?.total ?? 0 };
  }
  const [rows, countRows] = await store.scan([page, COUNT_ROWS]);
  const counts = toCounts(countRows, queue);
  return { items: rows.map(toJobSummary), total: selection.statuses.reduce((sum, name) => sum + counts[name], 0) };
}

export async function findJobSummary(store: Store, publicId: string): Promise<JobSummary | null> {
  const [row] = await store.rows(jobRow(parseId('job', publicId) ?? 0));
  return row ? toJobSummary(row) : null;
}

export async function findJob(store: Store, publicId: string): Promise<JobDetail | null> {
  const id = parseId('job', publicId) ?? 0;
  const [[job], [content], attempts] = await store.read([jobRow(id), payloadRow(id), attemptRows(id)]);
  return job && content ? { ...toJobSummary(job), ...toContent(content.payload, attempts) } : null;
}

export async function findEntry(store: Store, publicId: string): Promise<EntryDetail | null> {
  const id = parseId('job', publicId) ?? 0;
  const [[entry], [job], [content], attempts] = await store.read([
    entryRow(id),
    jobRow(id),
    payloadRow(id),
    attemptRows(id),
  ]);
  if (!entry || !job || !content) return null;
  return { ...toEntry(entry), createdAt: new Date(job.createdAt), ...toContent(content.payload, attempts) };
}
