import type { EntryDetail } from '../../../core/dlq/entry-view.ts';
import type { JobSummary } from '../../../core/jobs/job-view.ts';
import type { Status } from '../../../core/jobs/status.ts';
import type { List } from '../../../core/list.ts';
import { NOTICE_EVENTS } from '../../../core/notifications/notice.ts';
import type { Channel } from '../../../core/notifications/notification-view.ts';
import type { QueueInfo } from '../../../core/queues/queue-view.ts';
import { cleanText } from '../../../core/text/clean-text.ts';
import { type Client, path } from '../../client/client.ts';
import { poll } from '../../client/poll.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { Failure, withProgress } from '../../failure.ts';
import { listOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { safeLine } from '../../terminal/safe-text.ts';
import { SOURCES } from '../../terminal/schedule-phrases.ts';
import { heldText, holdReasonOfQueue } from '../flow/warn-if-held.ts';

/** How many characters of a failed reply are shown. This fits Slack's error text or the start of an error page. */
const REPLY_LENGTH = 300;

/** `reprise channels list` */
export async function listChannels(client: Client, flags: CommonFlags): Promise<void> {
  const channels = await client.get<List<Channel>>('/v1/admin/channels');
  await report(flags, channels, () => [
    listOf(
      channels,
      {
        none: 'There are no channels. Declare one in reprise.yaml or in code. It is listed once that process has started.',
      },
      [
        { title: 'Channel', cell: ({ name }) => name },
        { title: 'Kind', cell: ({ kind }) => kind },
        { title: 'Senders', cell: ({ workers }) => workers },
        { title: 'Set in', cell: ({ source }) => SOURCES[source], optional: true },
        { title: 'Chosen by', cell: ({ schedules }) => schedules.join(', ') || null, optional: true },
        { title: 'Events', cell: eventsText, prose: true },
      ],
    ),
    channels.items.some(({ workers }) => workers === 0) &&
      'With 0 senders, messages wait until a process that declares the channel is running.',
    ...channels.items.flatMap(({ name, queue, paused, error }) => [
      paused && safeLine(`${name} is paused: its messages wait until the queue ${queue} is resumed.`),
      error !== null && safeLine(`${name} is failing: ${error}`),
    ]),
  ]);
}

/** Describes the events and the queues that a channel is subscribed to. */
export function eventsText({ events, queues }: Pick<Channel, 'events' | 'queues'>): string {
  const taken = NOTICE_EVENTS.every((event) => events.includes(event)) ? 'all' : events.join(', ') || 'none';
  return queues ? `${taken} (only in ${queues.join(', ') || 'no queue'})` : taken;
}

/** `reprise channels test` */
export async function testChannel(client: Client, flags: CommonFlags & { wait: number }, name: string): Promise<void> {
  const { id } = await client.post<{ id: string }>(path`/v1/admin/channels/${name}/test`);
  const further = `For more: reprise dlq show ${id}`;
  const { status, problem } = await awaitDelivery(client, id, flags.wait).catch((error) => {
    throw withProgress(error, `The test is queued, and will still run. ${further}`, { id });
  });
  const facts = { id, channel: name, status };
  if (problem) throw new Failure('not_sent', `The test of ${name} ${safeLine(problem)}\n${further}`, facts);
  await report(flags, facts, () => [`Sent a test to ${name}, as ${id}.`]);
}

/** Waits up to `seconds` for the first attempt to end. It does not wait if the channel's queue is held. */
async function awaitDelivery(
  client: Client,
  id: string,
  seconds: number,
): Promise<{ status: Status; problem?: string }> {
  const route = path`/v1/jobs/${id}`;
  const { queue } = await client.get<JobSummary>(route);
  const info = await client.get<QueueInfo>(path`/v1/admin/queues/${queue}`);
  const reason = holdReasonOfQueue(info);
  const block = reason && heldText(reason, info);
  const end = performance.now() + (block ? 0 : seconds * 1000);
  const isOpen = (status: Status): boolean => status === 'queued' || status === 'running';
  const { status } = await poll<JobSummary>(client, route, (job) => !isOpen(job.status) || performance.now() >= end);
  if (status === 'succeeded' || status === 'resolved') return { status };
  if (isOpen(status))
    return {
      status,
      problem: block
        ? `is stored, but the queue ${queue} is held: ${block}.`
        : `has not ended after ${seconds}s, and will continue.`,
    };
  if (status === 'discarded') return { status, problem: 'was discarded.' };
  const { error, history } = await client.get<EntryDetail>(path`/v1/admin/dlq/${id}`);
  const reply = history.at(-1)?.response?.body.trim();
  const said = reply ? `. Its reply: ${cleanText(reply, REPLY_LENGTH)}` : '';
  return { status, problem: `failed${status === 'retrying' ? ', and will be retried' : ''}: ${error}${said}` };
}
