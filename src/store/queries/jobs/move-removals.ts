import sql from 'sql-template-tag';
import type { Move } from '../../../core/jobs/job-state.ts';
import { isEntryStatus } from '../../../core/jobs/status.ts';
import { isChannelQueue } from '../../../core/notifications/channel-queue.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { idInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { deleteStepsStatement } from '../steps/steps.ts';
import { deleteEntryStatements } from './move-entries.ts';

/** Deletes all that is stored about the jobs that the moves remove. */
export async function removalStatements(store: Store, moves: readonly Move[]): Promise<Statement[]> {
  const jobs = moves.filter(({ to }) => to === null).map(({ from }) => from);
  const withEntries = jobs.filter(({ status }) => isEntryStatus(status));
  const entries = idInput(withEntries.map((job) => job.id));
  const input = idInput(jobs.map((job) => job.id));
  const notifications = idInput(jobs.filter(({ queue }) => isChannelQueue(queue)).map((job) => job.id));
  const theirAttempts = sql`reprise_attempts where ${inInput('job_id', 'id')}`;
  return [
    ...(await deleteEntryStatements(store, withEntries)),
    { mustMatch: true, input, sql: sql`delete from reprise_jobs where ${inInput('id', 'id')}` },
    {
      input,
      sql: sql`
        update reprise_errors as r set refs = r.refs - used.count
        from (select error_id, count(*) as count from ${theirAttempts} group by error_id) as used
        where ${equalsColumn('r.id', 'used.error_id')}`,
    },
    {
      input,
      sql: sql`delete from reprise_errors where refs <= 0 and ${store.dialect.among('id', sql`select error_id from ${theirAttempts}`)}`,
    },
    { input, sql: sql`delete from ${theirAttempts}` },
    deleteStepsStatement(input),
    { input: notifications, sql: sql`delete from reprise_notifications where ${inInput('job_id', 'id')}` },
    { input: entries, sql: sql`delete from reprise_revisions where ${inInput('job_id', 'id')}` },
    { input: entries, sql: sql`delete from reprise_imports where ${inInput('job_id', 'id')}` },
  ];
}
