import sql from 'sql-template-tag';
import type { AttemptNotes, JobProgress } from '../../../core/jobs/job-view.ts';
import { equalsInput } from '../../lookups.ts';
import { inputOf, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** What one attempt has reported so far. */
export interface ProgressReport extends Pick<AttemptNotes, 'steps' | 'logs'> {
  readonly id: number;
  /** The attempt's lease token. */
  readonly token: number;
  readonly startedAt: number;
  readonly value: unknown;
}

interface ProgressRow {
  token: number;
  progress: string | null;
}

/**
 * Stores the reports of the attempts that still have their lease. It fails with `LockTimeout` rather than wait for a
 * row, so that it cannot deadlock with a write of outcomes.
 */
export async function writeProgress(store: Store, reports: readonly ProgressReport[]): Promise<void> {
  if (reports.length === 0) return;
  const update = {
    input: inputOf(reports, {
      id: integer(({ id }) => id),
      token: integer(({ token }) => token),
      progress: text((report) => JSON.stringify(report)),
    }),
    sql: sql`
      update reprise_live as l set progress = input.progress
      from input where ${equalsInput('l.id', 'id')} and l.token is not distinct from input.token`,
  };
  await store.write(store.dialect.keyLocks?.withoutWaiting([update]) ?? [update]);
}

export function progressRow(id: number): Statement<ProgressRow> {
  return { sql: sql`select token, progress from reprise_live where id = ${id}` };
}

export function toProgress(row: ProgressRow | undefined): JobProgress {
  const report: ProgressReport | null = JSON.parse(row?.progress ?? 'null');
  if (!report || report.token !== row?.token) return { progress: null, runningAttempt: null };
  const { value = null, startedAt, steps, logs } = report;
  const step = steps.findLast(({ outcome }) => outcome === 'unfinished')?.name ?? null;
  return { progress: value, runningAttempt: { startedAt: new Date(startedAt), step, steps, logs } };
}
