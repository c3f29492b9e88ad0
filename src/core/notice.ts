/** What a channel can be told of. */
export const NOTICE_EVENTS = [
  'run_failed',
  'schedule_suspended',
  'schedule_recovered',
  'schedule_skipping',
  'dead_letters',
  'breaker_opened',
  'breaker_closed',
  'overdue',
  'replay_halted',
  'replay_finished',
] as const;
export type NoticeEvent = (typeof NOTICE_EVENTS)[number];

/** Something that has happened. It is the payload of a notification's job. */
export interface Notice {
  readonly event: NoticeEvent | 'test';
  /** One line that says what and where. It holds no error's text. */
  readonly title: string;
  /** Why, and what happens next. */
  readonly lines: readonly string[];
  /** The page of the panel that shows it. */
  readonly page: string;
  /** The queues that it is about. */
  readonly queues: readonly string[];
  readonly schedule?: string;
  readonly jobId?: string;
  readonly causeId?: string;
  readonly replayId?: string;
}

/** A notice, and the channels that are named for it. Without names, it goes to those that take its event. */
export interface Announcement {
  readonly notice: Notice;
  readonly channels?: readonly string[] | null;
}

/** The events that come in floods, and so wait a moment for more of their kind. */
export const GATHERED_EVENTS: readonly Notice['event'][] = [
  'dead_letters',
  'breaker_opened',
  'breaker_closed',
  'overdue',
];
