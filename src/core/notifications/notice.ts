import { z } from 'zod';

/** What a channel can be told of. */
export const NOTICE_EVENTS = [
  'run_failed',
  'schedule_suspended',
  'schedule_recovered',
  'schedule_skipping',
  'dead_letters',
  'breaker_opened',
  'breaker_closed',
  'bridge_down',
  'bridge_up',
  'overdue',
  'replay_halted',
  'replay_finished',
] as const;
export type NoticeEvent = (typeof NOTICE_EVENTS)[number];

/** Something that has happened. It is the payload of a notification's job. */
export const noticeSchema = z.object({
  event: z.enum([...NOTICE_EVENTS, 'test']),
  /** One line that says what and where. It holds no error's text. */
  title: z.string(),
  /** Why, and what happens next. */
  lines: z.array(z.string()),
  /** The page of the panel that shows it. */
  page: z.string(),
  queues: z.array(z.string()),
  group: z.string().optional(),
  schedule: z.string().optional(),
  jobId: z.string().optional(),
  causeId: z.string().optional(),
  replayId: z.string().optional(),
});
export type Notice = z.output<typeof noticeSchema>;

/**
 * Whether notifications of this kind may come in large numbers. They are delayed briefly, so that several are sent as
 * one message.
 */
export function isGathered(event: Notice['event']): boolean {
  return ['dead_letters', 'breaker_opened', 'breaker_closed', 'overdue', 'replay_halted'].includes(event);
}
