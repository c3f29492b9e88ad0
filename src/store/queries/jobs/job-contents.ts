import sql from 'sql-template-tag';
import { type Identified, readExtras } from '../../../core/jobs/job-extras.ts';
import type { Attempt, AttemptNotes, JobDetail, JobProgress, JobSummary } from '../../../core/jobs/job-view.ts';
import { LIMITS } from '../../../core/limits.ts';
import { storedBodyOf } from '../../../core/messages/message.ts';
import { exactMetadataOf, shownMetadataOf, viewOfBody } from '../../../core/messages/message-view.ts';
import { toJobStep } from '../../../core/steps/stored-step.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { idInput, type Statement } from '../../statement.ts';
import { type RevisionRow, revisionRows, toRevision } from '../dlq/revisions.ts';
import { type StepRow, stepRows, toStepsByJob } from '../steps/steps.ts';

interface PayloadRow extends Identified {
  payload: string;
}

interface AttemptRow extends Omit<Attempt, 'trigger' | 'startedAt' | 'revision' | keyof AttemptNotes> {
  jobId: number;
  startedAt: number;
  notes: string | null;
}

/** A job's payloads and history. The detail views of a job and of an entry both contain them. */
export type Content = Omit<JobDetail, keyof JobSummary | keyof JobProgress>;

/** Reads what `toContents` needs. */
export function contentRows(
  ids: readonly number[],
): [Statement<PayloadRow>, Statement<AttemptRow>, Statement<RevisionRow>, Statement<StepRow>] {
  const input = idInput(ids);
  return [
    {
      input,
      sql: sql`select id, created_at as "createdAt", extras, payload from reprise_jobs where ${inInput('id', 'id')}`,
    },
    {
      input,
      sql: sql`
        select a.job_id as "jobId", a.number, a.actor, a.started_at as "startedAt", a.duration_ms as "durationMs", a.outcome,
          r.step, r.message as error, r.code as "errorCode", r.detail as "errorDetail", r.stack, a.notes
        from reprise_attempts a left join reprise_errors r on ${equalsColumn('r.id', 'a.error_id')}
        where ${inInput('a.job_id', 'id')} order by a.job_id, a.number`,
    },
    revisionRows(input),
    stepRows(input),
  ];
}

/** For an export, credentials in headers are not masked, and `payload` is left undefined because parsing it is slow. */
export function toContents(
  jobs: readonly PayloadRow[],
  attempts: readonly AttemptRow[],
  revisions: readonly RevisionRow[],
  steps: readonly StepRow[],
  use: 'view' | 'export' = 'view',
): Map<number, { job: Identified; content: Content }> {
  const contents = new Map<number, { job: Identified; content: Content }>();
  for (const job of jobs) {
    const { payloadText, bodyBase64 } = viewOfBody(storedBodyOf(job));
    const content: Content = {
      payload: use === 'view' ? JSON.parse(payloadText) : undefined,
      payloadText,
      revisions: [],
      result: null,
      resultTruncated: false,
      history: [],
    };
    if (bodyBase64 !== undefined) content.bodyBase64 = bodyBase64;
    if (job.extras !== null)
      Object.assign(content, (use === 'view' ? shownMetadataOf : exactMetadataOf)(readExtras(job.extras)));
    contents.set(job.id, { job, content });
  }
  for (const row of revisions) {
    const { job, content } = contents.get(row.jobId) ?? {};
    const encoding = job && row.revision === 0 ? readExtras(job.extras).encoding : undefined;
    content?.revisions.push({ ...toRevision(row), ...viewOfBody({ payload: row.payloadText, encoding }) });
  }
  for (const [jobId, own] of toStepsByJob(steps)) {
    const content = contents.get(jobId)?.content;
    if (content) content.steps = own.map(toJobStep);
  }
  for (const row of attempts) {
    const content = contents.get(row.jobId)?.content;
    if (!content) continue;
    const attempt = toAttempt(row, content.revisions.filter((earlier) => earlier.attempts < row.number).length);
    content.history.push(attempt);
    if (attempt.outcome !== 'succeeded') continue;
    content.result = attempt.result;
    content.resultTruncated = attempt.resultTruncated;
  }
  return contents;
}

function toAttempt(row: AttemptRow, revision: number): Attempt {
  const { number, actor, durationMs, outcome, step, error, errorCode, errorDetail, stack } = row;
  const automatic = number === 1 ? 'first' : 'automatic';
  const {
    steps = [],
    logs = [],
    response = null,
    result = null,
    presumed,
    // Version 0.1.0 did not store this flag. A string that is over the limit once its two quotes are added must have
    // been truncated.
    resultTruncated = typeof result === 'string' && result.length + 2 > LIMITS.resultBytes,
  }: Partial<AttemptNotes> = row.notes === null ? {} : JSON.parse(row.notes);
  const trigger = actor === null ? automatic : 'replay';
  const startedAt = new Date(row.startedAt);
  return {
    number,
    trigger,
    actor,
    revision,
    startedAt,
    durationMs,
    outcome,
    step,
    error,
    errorCode,
    errorDetail,
    stack,
    steps,
    logs,
    response,
    result,
    resultTruncated,
    ...(presumed && { presumed }),
  };
}
