import { scheduleRetryPolicy } from '../../../core/jobs/retry-policy.ts';
import type { List } from '../../../core/list.ts';
import { describeChannels } from '../../../core/schedules/schedule-channels.ts';
import type { HistoryLine, Schedule } from '../../../core/schedules/schedule-view.ts';
import { counted } from '../../../core/text/counted.ts';
import { jsonSourceAt } from '../../../core/text/json-source.ts';
import type { Wire } from '../../../http/wire.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { fieldsOf, listOf, payloadSection } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { reportReply } from '../../terminal/payload-output.ts';
import { absolute, moment, outcomeText, relative, retryText, span } from '../../terminal/phrases.ts';
import { runText, SOURCES, suspensionText, whenText } from '../../terminal/schedule-phrases.ts';
import type { PageFlags } from '../dlq/filter.ts';

/** `reprise schedules list` */
export async function list(client: Client, flags: CommonFlags & { status?: string }): Promise<void> {
  const { status } = flags;
  const schedules = await client.get<List<Schedule>>('/v1/admin/schedules', { status });
  const none = status ? `No schedule is ${status}.` : 'There are no schedules. "reprise schedules create" makes one.';
  await report(flags, schedules, () => [
    listOf(schedules, { none }, [
      { title: 'Schedule', cell: ({ name }) => name },
      { title: 'Status', cell: ({ status }) => status },
      { title: 'Next', cell: ({ next_run_at }) => relative(next_run_at) },
      { title: 'Latest', cell: ({ recent_runs: [run] }) => run && runText(run) },
      { title: 'Queue', cell: ({ queue }) => queue, optional: true },
      { title: 'Set in', cell: ({ source }) => SOURCES[source], optional: true },
      { title: 'When', cell: whenText, prose: true },
    ]),
    suspendedNotes(schedules.items),
  ]);
}

/** A line for each of the schedules that is suspended, and what to do. */
export function suspendedNotes(schedules: readonly Wire<Schedule>[]): string | false {
  const lines = schedules
    .filter(({ status }) => status === 'suspended')
    .map((schedule) => ['Suspended', `The schedule ${schedule.name}, ${suspensionText(schedule)}.`] as const);
  const advice = 'For the errors: reprise schedules history NAME\nTo start it again: reprise schedules resume NAME';
  return lines.length > 0 && `${fieldsOf(lines)}\n${advice}`;
}

/** `reprise schedules show` */
export async function show(client: Client, flags: CommonFlags, name: string): Promise<void> {
  const text = await client.text('GET', path`/v1/admin/schedules/${name}`);
  await reportReply<Schedule>(flags, text, (schedule) => [
    scheduleFacts(schedule),
    payloadSection(jsonSourceAt(text, ['payload'])),
  ]);
}

/** A schedule's options and state. */
export function scheduleFacts(schedule: Wire<Schedule>): string {
  const { status, suspend_after: most, failures } = schedule;
  const retryAt = schedule.recent_runs.find((run) => run.next_retry_at)?.next_retry_at;
  return fieldsOf([
    ['Schedule', schedule.name],
    ['Status', status === 'suspended' ? `suspended ${suspensionText(schedule)}, until it is resumed` : status],
    ['Queue', schedule.queue],
    ['Cron', schedule.cron],
    ['When', whenText(schedule)],
    ...schedule.next_runs.map((at, index) => [index === 0 ? 'Next run' : 'Then', moment(at)] as const),
    ['Retries', retryText(scheduleRetryPolicy(schedule.retries))],
    ['Suspends', most === 0 ? 'never' : `after ${counted(most, 'failed run')} in a row`],
    ['Notifies', describeChannels(schedule.notify, schedule.removed_channels)],
    ['Set in', SOURCES[schedule.source]],
    ['Failed in a row', failures > 0 && failures],
    ['Unfinished run', schedule.unfinished_job_id],
    ['Next retry', retryAt && moment(retryAt)],
    ['Latest runs', schedule.recent_runs.map(runText).join(', ')],
  ]);
}

/** `reprise schedules history` */
export async function history(client: Client, flags: CommonFlags & PageFlags, name: string): Promise<void> {
  const { limit, offset } = flags;
  const page = await client.get<List<HistoryLine>>(path`/v1/admin/schedules/${name}/history`, { limit, offset });
  await report(flags, page, () => [
    listOf(page, { none: 'It has not run yet.', offset }, [
      { title: 'Job', cell: ({ run }) => run.job_id },
      { title: 'Attempt', cell: ({ attempt }) => attempt },
      { title: 'Time', cell: ({ started_at, run }) => absolute(started_at ?? run.due_at) },
      { title: 'Trigger', cell: triggerText, optional: true },
      { title: 'Took', cell: ({ duration_ms: ms }) => (ms === null ? null : span(ms)), optional: true },
      { title: 'Outcome', cell: lineText, prose: true },
    ]),
  ]);
}

function triggerText({ run, attempt, replayed_by, late_ms }: Wire<HistoryLine>): string {
  if (replayed_by) return `replay by ${replayed_by}`;
  if ((attempt ?? 1) > 1) return 'retry';
  if (late_ms !== null) return `${run.trigger}, ${span(late_ms)} late`;
  return run.actor ? `${run.trigger} by ${run.actor}` : run.trigger;
}

function lineText({ run, outcome, step, error }: Wire<HistoryLine>): string {
  if (run.status === 'skipped') return `${runText(run)}: the run before was unfinished`;
  return outcomeText({ outcome: outcome ?? run.status, step, error });
}
