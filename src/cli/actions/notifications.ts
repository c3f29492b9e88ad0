import type { Entry } from '../../core/entry-view.ts';
import type { JobSummary } from '../../core/job-view.ts';
import type { List } from '../../core/list.ts';
import { NOTICE_EVENTS } from '../../core/notice.ts';
import type { Channel, Notification } from '../../core/notification-view.ts';
import type { QueueInfo } from '../../core/queue-view.ts';
import type { Status } from '../../core/status.ts';
import { suggest } from '../../core/validate.ts';
import { type Client, path } from '../client/client.ts';
import { poll } from '../client/poll.ts';
import type { CommonFlags } from '../client/with-client.ts';
import { Failure, withProgress } from '../failure.ts';
import { tableOf } from '../terminal/layout.ts';
import { report } from '../terminal/output.ts';
import { absolute, pageText } from '../terminal/phrases.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { SOURCES } from '../terminal/schedule-phrases.ts';
import type { PageFlags } from './filter.ts';
import { blockOfQueue, heldText } from './warn-if-held.ts';

/** What a job's status means for its message. */
const DELIVERY: Record<Status, string> = {
  queued: 'waiting',
  running: 'sending',
  replaying: 'sending',
  succeeded: 'sent',
  resolved: 'sent',
  retrying: 'failed, will retry',
  pending: 'failed, needs you',
  discarded: 'discarded',
};

/** `reprise channels list` */
export async function listChannels(client: Client, flags: CommonFlags): Promise<void> {
  const channels = await client.get<List<Channel>>('/v1/admin/channels');
  await report(flags, channels, () => [
    channels.total === 0
      ? 'There are no channels. Declare one in reprise.yaml or in code. It is listed once that process has started.'
      : tableOf(channels.items, [
          { title: 'Channel', cell: ({ name }) => name },
          { title: 'Kind', cell: ({ kind }) => kind },
          { title: 'Senders', cell: ({ workers }) => workers },
          { title: 'Set in', cell: ({ source }) => SOURCES[source], optional: true },
          { title: 'Chosen by', cell: ({ schedules }) => schedules.join(', ') || null, optional: true },
          { title: 'Events', cell: eventsText, prose: true },
        ]),
    channels.items.some(({ workers }) => workers === 0) &&
      'With 0 senders, messages wait until a process that declares the channel is running.',
  ]);
}

/** What a channel takes. */
export function eventsText({ events, queues }: Pick<Channel, 'events' | 'queues'>): string {
  const taken = NOTICE_EVENTS.every((event) => events.includes(event)) ? 'all' : events.join(', ') || 'none';
  return queues ? `${taken} (only in ${queues.join(', ') || 'no queue'})` : taken;
}

/** `reprise channels test` */
export async function testChannel(client: Client, flags: CommonFlags & { wait: number }, name: string): Promise<void> {
  const { id } = await client.post<{ id: string }>(path`/v1/admin/channels/${name}/test`);
  const further = `For more: reprise dlq show ${id}`;
  const { status, problem } = await awaitDelivery(client, id, flags.wait).catch((error) => {
    throw withProgress(error, `The test is queued, and carries on. ${further}`, { id });
  });
  const facts = { id, channel: name, status };
  if (problem) throw new Failure('not_sent', `The test of ${name} ${safeLine(problem)}\n${further}`, facts);
  await report(flags, facts, () => [`Sent a test to ${name}, as ${id}.`]);
}

/** Waits for the first attempt to end, unless none can start. */
async function awaitDelivery(
  client: Client,
  id: string,
  seconds: number,
): Promise<{ status: Status; problem?: string }> {
  const route = path`/v1/jobs/${id}`;
  const { queue } = await client.get<JobSummary>(route);
  const info = await client.get<QueueInfo>(path`/v1/admin/queues/${queue}`);
  const reason = blockOfQueue(info);
  const block = reason && heldText(reason, info);
  const end = performance.now() + (block ? 0 : seconds * 1000);
  const isOpen = (status: Status): boolean => status === 'queued' || status === 'running';
  const { status } = await poll<JobSummary>(client, route, (job) => !isOpen(job.status) || performance.now() >= end);
  if (DELIVERY[status] === 'sent') return { status };
  if (isOpen(status))
    return {
      status,
      problem: block
        ? `is stored, but the queue ${queue} is held: ${block}.`
        : `has not ended after ${seconds}s, and carries on.`,
    };
  if (status === 'discarded') return { status, problem: 'was discarded.' };
  const { error } = await client.get<Entry>(path`/v1/admin/dlq/${id}`);
  return { status, problem: `failed${status === 'retrying' ? ', and will be retried' : ''}: ${error}` };
}

/** `reprise notifications` */
export async function listNotifications(
  client: Client,
  flags: CommonFlags & PageFlags & { channel?: string },
): Promise<void> {
  const { channel, limit, offset } = flags;
  const page = await client.get<List<Notification>>('/v1/admin/notifications', { channel, limit, offset });
  if (page.total === 0 && channel !== undefined) await requireChannel(client, channel);
  await report(flags, page, () => [
    page.total === 0 && 'There are no notifications.',
    page.items.length > 0 &&
      tableOf(page.items, [
        { title: 'Job', cell: ({ id }) => id },
        { title: 'Time', cell: ({ created_at }) => absolute(created_at), optional: true },
        { title: 'Channel', cell: ({ channel }) => channel },
        { title: 'Status', cell: ({ status }) => DELIVERY[status] },
        {
          title: 'Message',
          cell: ({ title, status, error }) => (error && status !== 'resolved' ? `${title} (${error})` : title),
          prose: true,
        },
      ]),
    pageText(page.items.length, page.total, offset),
  ]);
}

/** A misspelt channel would otherwise look like one that has had no news. */
async function requireChannel(client: Client, name: string): Promise<void> {
  const names = (await client.get<List<Channel>>('/v1/admin/channels')).items.map((channel) => channel.name);
  if (names.includes(name)) return;
  throw new Failure('not_found', `There is no channel "${name}".${names.length > 0 ? ` ${suggest(name, names)}` : ''}`);
}
