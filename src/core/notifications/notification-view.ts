import { z } from 'zod';
import { STATUSES } from '../jobs/status.ts';
import { CHANNEL_KINDS } from './channel-options.ts';
import { NOTICE_EVENTS, noticeSchema } from './notice.ts';

/** Somewhere that notifications go. Its address is a secret, and is not shown. */
export const channelSchema = z.object({
  name: z.string(),
  kind: z.enum(CHANNEL_KINDS),
  source: z.enum(['file', 'code']),
  events: z.array(z.enum(NOTICE_EVENTS)).readonly(),
  queues: z.array(z.string()).readonly().nullable().describe('Null: all'),
  schedules: z.array(z.string()).describe('The schedules that name this channel'),
  queue: z.string().describe('The queue that holds its notifications'),
  workers: z.int().describe('Live processes that send for it'),
  paused: z.boolean().describe('Whether its queue is paused'),
  error: z
    .string()
    .nullable()
    .describe('Why its latest attempt to send failed. Null if that succeeded, or none was made'),
});
export type Channel = z.output<typeof channelSchema>;

/** One notification for one channel. Several can be sent as one message. */
export const notificationSchema = z.object({
  id: z.string().describe('The id of the job that sends it'),
  channel: z.string(),
  event: noticeSchema.shape.event,
  title: z.string(),
  createdAt: z.date(),
  status: z.enum(STATUSES).describe('The status of its job: succeeded and resolved mean sent'),
  error: z.string().nullable().describe('The error of its latest failed attempt'),
});
export type Notification = z.output<typeof notificationSchema>;
