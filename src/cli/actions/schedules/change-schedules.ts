import { existsSync } from 'node:fs';
import { parseJson } from '../../../core/jobs/payload.ts';
import type { Schedule } from '../../../core/schedules/schedule-view.ts';
import { isJson } from '../../../core/text/is-json.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { misuse } from '../../failure.ts';
import { readDocument } from '../../input/json-document.ts';
import { withSource } from '../../input/source.ts';
import { reportReply } from '../../terminal/payload-output.ts';
import { moment } from '../../terminal/phrases.ts';
import { confirm } from '../../terminal/prompts.ts';
import { warnIfHeld } from '../flow/warn-if-held.ts';
import { scheduleFacts } from './read-schedules.ts';

interface ScheduleFlags extends CommonFlags {
  readonly queue?: string;
  readonly cron?: string;
  readonly timezone?: string;
  readonly payload?: string;
  readonly payloadFile?: string;
  readonly retries?: number;
  readonly suspendAfter?: number;
  readonly notify?: string[];
  readonly notifyNobody?: boolean;
  readonly notifyByEvent?: boolean;
}

/** `reprise schedules create` */
export async function create(client: Client, flags: ScheduleFlags, name: string): Promise<void> {
  const text = await client.text('POST', '/v1/admin/schedules', { body: await bodyOf(client, flags, name) });
  await reportReply<Schedule>(flags, text, (schedule) => [`Created ${schedule.name}.`, scheduleFacts(schedule)]);
}

/** `reprise schedules update` */
export async function update(client: Client, flags: ScheduleFlags, name: string): Promise<void> {
  const body = await bodyOf(client, flags);
  if (body === '{}') throw misuse('Give an option to change, such as --cron or --retries.');
  const text = await client.text('PATCH', path`/v1/admin/schedules/${name}`, { body });
  await reportReply<Schedule>(flags, text, (schedule) => [`Updated ${schedule.name}.`, scheduleFacts(schedule)]);
}

/** `reprise schedules delete` */
export async function remove(client: Client, flags: CommonFlags & { yes?: boolean }, name: string): Promise<void> {
  const route = path`/v1/admin/schedules/${name}`;
  // The API deletes only schedules that were created through it. For any other, skip the question and let the API
  // refuse.
  if ((await client.get<Schedule>(route)).source === 'api')
    await confirm(`Delete the schedule ${name} at ${client.name}?`, flags, client.signal);
  await reportReply<Schedule>(flags, await client.text('DELETE', route), ({ unfinished_job_id: id }) => [
    `Deleted ${name}.${id ? ` Its unfinished run, ${id}, continues.` : ''}`,
  ]);
}

/** `reprise schedules pause` */
export async function pause(client: Client, flags: CommonFlags, name: string): Promise<void> {
  const text = await client.text('POST', path`/v1/admin/schedules/${name}/pause`);
  await reportReply(flags, text, () => [`Paused ${name}. Runs that are missed during the pause will not run later.`]);
}

/** `reprise schedules resume` */
export async function resume(client: Client, flags: CommonFlags, name: string): Promise<void> {
  const text = await client.text('POST', path`/v1/admin/schedules/${name}/resume`);
  await reportReply<Schedule>(flags, text, ({ next_run_at }) => [`Resumed ${name}. Next run: ${moment(next_run_at)}`]);
}

/** `reprise schedules run` */
export async function run(client: Client, flags: CommonFlags, name: string): Promise<void> {
  const text = await client.text('POST', path`/v1/admin/schedules/${name}/run`);
  await reportReply<{ jobId: string }>(flags, text, ({ job_id: id }) => [
    `Added ${id}, a run of ${name}. For its outcome: reprise dlq show ${id}`,
  ]);
  await warnIfHeld(client, async () => [JSON.parse(text).queue]);
}

/**
 * Builds a request body from the options that were given. The payload's text is inserted unparsed, to keep its exact
 * bytes.
 */
async function bodyOf(client: Client, flags: ScheduleFlags, name?: string): Promise<string> {
  const { queue, cron, timezone, retries, suspendAfter } = flags;
  const notify = flags.notifyByEvent ? null : flags.notifyNobody ? [] : flags.notify;
  const rest = JSON.stringify({ name, queue, cron, timezone, retries, suspend_after: suspendAfter, notify });
  const payload = await payloadOf(client, flags);
  return payload === undefined ? rest : `${rest.slice(0, -1)}${rest === '{}' ? '' : ','}"payload":${payload}}`;
}

async function payloadOf(client: Client, { payload, payloadFile }: ScheduleFlags): Promise<string | undefined> {
  if (payloadFile !== undefined) return withSource(payloadFile, client.signal, readDocument);
  if (payload === undefined) return undefined;
  if (!isJson(payload) && existsSync(payload)) throw misuse(`For what is in a file, write --payload-file ${payload}`);
  parseJson(payload, 'payload');
  return payload;
}
