import sql from 'sql-template-tag';
import { readExtras } from '../../../core/jobs/job-extras.ts';
import type { JobState } from '../../../core/jobs/job-state.ts';
import type { Revision } from '../../../core/jobs/job-view.ts';
import type { PayloadFacts } from '../../../core/jobs/payload-facts.ts';
import { inInput } from '../../lookups.ts';
import type { Column, Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { replaceKeysStatements } from './search-keys.ts';

export interface RevisionRow extends Omit<Revision, 'replacedAt'> {
  jobId: number;
  replacedAt: number;
}

/** The earlier payloads of the jobs whose `id` is in the input, oldest first. */
export function revisionRows(input: readonly Column[]): Statement<RevisionRow> {
  return {
    input,
    sql: sql`
      select job_id as "jobId", revision, payload as "payloadText", replaced_at as "replacedAt", replaced_by as "replacedBy", attempts
      from reprise_revisions where ${inInput('job_id', 'id')} order by job_id, revision`,
  };
}

export function toRevision({ jobId: _, replacedAt, ...plain }: RevisionRow): Revision {
  return { ...plain, replacedAt: new Date(replacedAt) };
}

/** Gives a job a new payload, and keeps the one it had. It belongs in the transaction that replays the job. */
export async function editStatements(
  store: Store,
  job: JobState,
  payload: string,
  { keys, eventName, eventType }: PayloadFacts,
  actor: string,
): Promise<Statement[]> {
  const [stored] = await store.rows<{ extras: string | null }>({
    sql: sql`select extras from reprise_jobs where id = ${job.id}`,
  });
  const extras = readExtras(stored?.extras ?? null);
  const revision = extras.revision ?? 0;
  const keep = sql`
    insert into reprise_revisions (job_id, revision, payload, replaced_at, replaced_by, attempts)
    values (${job.id}, ${revision}, (select payload from reprise_jobs where id = ${job.id}), ${store.now()}, ${actor}, ${job.attempts})`;
  const replace = sql`
    update reprise_jobs set payload = ${payload}, extras = ${JSON.stringify({ ...extras, revision: revision + 1 })} where id = ${job.id}`;
  return [
    { sql: keep },
    { sql: replace },
    { sql: sql`update reprise_live set size = ${payload.length} where id = ${job.id}` },
    { sql: sql`update reprise_entries set event_name = ${eventName}, event_type = ${eventType} where id = ${job.id}` },
    ...(await replaceKeysStatements(store, { id: job.id, keys })),
  ];
}
