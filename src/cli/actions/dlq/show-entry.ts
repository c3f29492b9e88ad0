import type { EntryDetail, EntryPage } from '../../../core/dlq/entry-view.ts';
import { parseId } from '../../../core/id.ts';
import type { Attempt, JobDetail, JobProgress, Revision } from '../../../core/jobs/job-view.ts';
import { formatCount } from '../../../core/text/counted.ts';
import { jsonSourceAt } from '../../../core/text/json-source.ts';
import type { Wire } from '../../../http/wire.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { Failure, toFailure } from '../../failure.ts';
import { fieldsOf, payloadSection, section, tableOf } from '../../terminal/layout.ts';
import { bodySection, messageSections } from '../../terminal/message-output.ts';
import { type Paragraph, writeExact } from '../../terminal/output.ts';
import { reportReply } from '../../terminal/payload-output.ts';
import { absolute, jobHoldText, moment, outcomeText, span, statusText } from '../../terminal/phrases.ts';
import { stepsTable } from './show-steps.ts';

/** An entry, or a job that has never failed. */
type Shown = Wire<JobDetail> & Partial<Omit<Wire<EntryDetail>, 'status'>>;

const REASONS = {
  exhausted: 'exhausted: its retries ran out',
  permanent: 'permanent: the error was permanent, so it was not retried',
  expired: 'expired: its time to live ran out',
  crash_loop: 'crash_loop: it repeatedly crashed or froze its worker',
};

/** `reprise dlq show` */
export async function show(client: Client, flags: CommonFlags & { payload?: boolean }, given: string): Promise<void> {
  const id = parseId('job', given) === null ? await idOfSearchKey(client, given) : given;
  if (flags.payload) {
    const payload = await client.text('GET', path`/v1/admin/jobs/${id}/payload`);
    const { body_base64: base64 } = await client.get<JobDetail>(path`/v1/admin/jobs/${id}`);
    const body = base64 === undefined ? payload : Buffer.from(base64, 'base64');
    await writeExact(process.stdout.isTTY ? `${body}\n` : body);
    return;
  }
  const text = await client.text('GET', path`/v1/admin/dlq/${id}`).catch((error) => {
    if (toFailure(error).code !== 'not_found') throw error;
    return client.text('GET', path`/v1/admin/jobs/${id}`);
  });
  const { running, running_attempt }: Shown = JSON.parse(text);
  // An entry's reply does not say how far its retry or replay has come.
  const progress =
    running && running_attempt === undefined && !flags.json
      ? await client.get<JobProgress>(path`/v1/admin/jobs/${id}/progress`)
      : {};
  await reportReply<JobDetail>(flags, text, (job) =>
    describe({ ...job, ...progress }, jsonSourceAt(text, ['payload'])),
  );
}

function describe(job: Shown, payload: string | undefined): Paragraph[] {
  const latest = job.history.findLast(({ outcome }) => outcome !== 'succeeded') ?? job.history.at(-1);
  return [
    facts(job),
    ...messageSections(job),
    job.body_base64 === undefined || job.payload !== null
      ? payloadSection(payload)
      : bodySection('Body', job.body_base64),
    ...job.revisions.map(describeRevision),
    job.steps !== undefined && stepsTable(job.steps),
    history(job.history),
    ...(latest ? notesOf(latest) : []),
    ...runningAttempt(job),
    resultSection(job),
  ];
}

function runningAttempt({ progress, running_attempt }: Shown): Paragraph[] {
  if (!running_attempt) return [];
  const { started_at, step, logs } = running_attempt;
  return [
    fieldsOf([
      ['Running since', moment(started_at)],
      ['Running step', step],
      ['Progress', progress !== null && JSON.stringify(progress)],
    ]),
    logs.length > 0 && section('Log so far', logText(logs)),
  ];
}

function logText(logs: Wire<Attempt>['logs']): string {
  return logs.map(({ offset_ms, message }) => `+${span(offset_ms)} ${message}`).join('\n');
}

function resultSection({ result, result_truncated }: Shown): Paragraph {
  if (result === null || result === undefined) return false;
  if (result_truncated) return section('Result (cut: it was too large to keep)', String(result));
  return section('Result', JSON.stringify(result));
}

async function idOfSearchKey(client: Client, q: string): Promise<string> {
  const { events, total } = await client.get<EntryPage>('/v1/admin/dlq', { q, status: 'all', limit: 1 });
  if (events[0] && total === 1) return events[0].id;
  if (total === 0)
    throw new Failure(
      'not_found',
      `No entry has the id or search key "${q}". An id looks like job_42. To look inside payloads, use "reprise jobs list --search".`,
    );
  const advice = 'List them with "reprise dlq list --status all --search", and give an id.';
  throw new Failure('ambiguous', `${formatCount(total)} entries have the search key "${q}". ${advice}`);
}

function facts(job: Shown): string {
  const { error_code, error_detail, max_retries } = job;
  const retries = max_retries === undefined ? '' : ` (${job.retries_used} of ${max_retries} retries used)`;
  return fieldsOf([
    ['Job', `${job.id} in ${job.queue}`],
    ['Status', statusText(job) + (job.running && job.status !== 'running' ? ' (an attempt is running)' : '')],
    ['Held', jobHoldText(job)],
    ['Blocks', job.blocking && blockingText(job.blocking)],
    ['Group', job.group],
    ['Order key', job.order_key],
    ['Reason', job.status === 'pending' && job.reason && REASONS[job.reason]],
    ['Error', job.error],
    ['Code', [error_code, error_detail].filter(Boolean).join(', ')],
    ['Step', job.step],
    ['Version', job.version?.toString()],
    ['Cause', job.cause_id],
    ['Attempts', job.attempts + retries],
    ['Created', moment(job.created_at)],
    ['First failed', moment(job.first_failed_at)],
    ['Last failed', moment(job.last_failed_at)],
    ['Next attempt', moment(job.next_retry_at ?? job.due_at)],
    ['Replay', job.replay_id],
    ['Pipeline', job.pipeline_id],
    ['Event', [job.event_type, job.event_name].filter(Boolean).join(': ')],
    ...(job.search_keys ?? []).map(({ path, value }) => [path, value] as const),
  ]);
}

function blockingText({ count, ids }: NonNullable<Shown['blocking']>): string {
  return ids.join(', ') + (count > ids.length ? ` and ${formatCount(count - ids.length)} more` : '');
}

function describeRevision({ revision, payload_text, body_base64, replaced_by, replaced_at }: Wire<Revision>): string {
  const name = revision === 0 ? 'Original payload' : `Revision ${revision}`;
  const title = `${name}, replaced by ${replaced_by} at ${absolute(replaced_at)}`;
  return body_base64 === undefined ? section(title, payload_text ?? '') : bodySection(title, body_base64);
}

function history(attempts: readonly Wire<Attempt>[]): string {
  return tableOf(attempts, [
    { title: '#', cell: ({ number }) => number },
    { title: 'Started', cell: ({ started_at }) => absolute(started_at) },
    { title: 'Trigger', cell: ({ trigger }) => trigger },
    { title: 'Took', cell: ({ duration_ms }) => span(duration_ms), optional: true },
    { title: 'By', cell: ({ actor }) => actor, optional: true },
    { title: 'Outcome', cell: outcomeText, prose: true },
  ]);
}

function notesOf({ number, response, logs, stack }: Wire<Attempt>): Paragraph[] {
  const log = logText(logs);
  return [
    response && section(`Response to attempt ${number}: ${response.status}`, response.body || '(empty)'),
    log && section(`Log of attempt ${number}`, log),
    stack && section(`Stack of attempt ${number}`, stack),
  ];
}
