import type { z } from 'zod';
import { pageShape } from '../core/dlq/filter.ts';
import { formatId } from '../core/id.ts';
import { type List, wholeList } from '../core/list.ts';
import { nameSchema } from '../core/name.ts';
import { queueOfChannel } from '../core/notifications/channel-queue.ts';
import { testNotice } from '../core/notifications/notices.ts';
import type { Channel, Notification } from '../core/notifications/notification-view.ts';
import { strict, validate } from '../core/validate.ts';
import { Acting } from '../dlq/acting.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { readChannelErrors, readNotifications } from '../store/queries/notifications/notifications.ts';
import { channelNoticeStatements } from '../store/queries/notifications/notify.ts';
import { readQueues } from '../store/queries/queues/queues.ts';
import { readLiveWorkers } from '../store/queries/queues/workers.ts';
import { readSchedules } from '../store/queries/schedules/schedules.ts';
import { requireChannel } from './require-channel.ts';

export const notificationSearchSchema = strict({ channel: nameSchema.optional(), ...pageShape });

/** The channels, and what was sent to them. */
export class Notifications extends Acting {
  /** Every channel that any process has declared. */
  async channels(): Promise<List<Channel>> {
    const { store } = this;
    await this.engine.publish();
    const [channels, schedules, workers] = await Promise.all([
      store.channels.list({ fresh: true }),
      readSchedules(store),
      readLiveWorkers(store),
    ]);
    const names = channels.map(({ name }) => name);
    const [stored, errors] = await Promise.all([
      readQueues(store, names.map(queueOfChannel)),
      readChannelErrors(store, names),
    ]);
    const items = channels.map(({ gatherMs: _, ...channel }) => {
      const queue = queueOfChannel(channel.name);
      return {
        ...channel,
        schedules: schedules.filter(({ notify }) => notify?.includes(channel.name)).map(({ name }) => name),
        queue,
        workers: workers.filter(({ queues }) => queues.includes(queue)).length,
        paused: stored.some(({ name, paused }) => name === queue && paused),
        error: errors.get(channel.name) ?? null,
      };
    });
    return wholeList(items);
  }

  /** The notifications, sent or not, latest first. */
  async list(search: z.input<typeof notificationSearchSchema> = {}): Promise<List<Notification>> {
    return readNotifications(this.store, validate(notificationSearchSchema, search, 'search'));
  }

  /** Adds a test message for a channel, and gives its job's id. It goes out like any other. */
  test(name: string): Promise<{ id: string }> {
    const { store, actor } = this;
    return this.perform(async () => {
      const channel = await requireChannel(store, validate(nameSchema, name, 'channel name'), 'not_found');
      const id = await store.jobIds.take();
      await store.write([
        ...(await channelNoticeStatements(store, [{ id, channel, notice: testNotice(name, actor) }])),
        await auditStatement(store, { actor, action: 'test_channel', outcome: 'done', count: 0, targets: [name] }),
      ]);
      this.engine.expect(queueOfChannel(name));
      return { id: formatId('job', id) };
    });
  }
}
