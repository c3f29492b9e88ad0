import type { Status } from '../../../core/jobs/status.ts';
import type { List } from '../../../core/list.ts';
import type { Channel, Notification } from '../../../core/notifications/notification-view.ts';
import { suggest } from '../../../core/validate.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { Failure } from '../../failure.ts';
import { listOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { absolute } from '../../terminal/phrases.ts';
import type { PageFlags } from '../dlq/filter.ts';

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

/** `reprise notifications` */
export async function listNotifications(
  client: Client,
  flags: CommonFlags & PageFlags & { channel?: string },
): Promise<void> {
  const { channel, limit, offset } = flags;
  const page = await client.get<List<Notification>>('/v1/admin/notifications', { channel, limit, offset });
  if (page.total === 0 && channel !== undefined) await requireChannel(client, channel);
  await report(flags, page, () => [
    listOf(page, { none: 'There are no notifications.', offset }, [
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
  ]);
}

/** Throws if there is no such channel. Otherwise a misspelt name would look like a channel with no notifications. */
async function requireChannel(client: Client, name: string): Promise<void> {
  const names = (await client.get<List<Channel>>('/v1/admin/channels')).items.map((channel) => channel.name);
  if (names.includes(name)) return;
  throw new Failure('not_found', `There is no channel "${name}".${names.length > 0 ? ` ${suggest(name, names)}` : ''}`);
}
