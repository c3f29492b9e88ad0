import { z } from 'zod';
import { SCHEDULE_WAITS } from '../jobs/retry-policy.ts';
import { nameSchema, queueNameSchema } from '../name.ts';
import { channelNameSchema } from '../notifications/channel-options.ts';
import { isBlank } from '../text/is-blank.ts';
import { strict } from '../validate.ts';
import { cronSchema, timezoneSchema } from './cron.ts';

/** A schedule's options, the same in code, in reprise.yaml and in the API. */
export interface ScheduleOptions {
  /** The queue that each run is a job of. */
  queue: string;
  /** Five fields, or six with seconds first. */
  cron: string;
  /** Default UTC. */
  timezone?: string | undefined;
  /** Each run's payload. Default `{}`. */
  payload?: unknown;
  /** 0 to 3, after about 1, 5 and 15 minutes. Default 3. */
  retries?: number | undefined;
  /** Failed runs in a row that suspend it. Default 5; 0 is never. */
  suspendAfter?: number | undefined;
  /** The channels to tell. Default, or with null: those that take the event. */
  notify?: readonly string[] | null | undefined;
}

/** The options to change. */
export type ScheduleChange = { [Key in keyof ScheduleOptions]?: ScheduleOptions[Key] | undefined };

const RETRIES = 'must be 0, 1, 2 or 3';

export const scheduleOptionsSchema = strict({
  queue: queueNameSchema,
  cron: cronSchema.describe('Five fields, or six with seconds first'),
  timezone: timezoneSchema.optional().describe('Default: UTC'),
  payload: z.unknown().optional().describe("Each run's payload. Default: {}"),
  retries: z.int(RETRIES).min(0, RETRIES).max(SCHEDULE_WAITS.length, RETRIES).optional().describe('Default: 3'),
  suspendAfter: z.int().min(0).max(1_000_000).optional().describe('Failed runs in a row. Default: 5; 0 is never'),
  notify: z
    .array(channelNameSchema, 'must be a list of channels')
    .max(100)
    .nullable()
    .optional()
    .describe('The channels to tell. Default, or with null: those that take the event'),
}) satisfies z.ZodType<ScheduleOptions>;

export const newScheduleSchema = strict({
  name: nameSchema.refine((name) => name === '' || !isBlank(name), 'must not be only spaces'),
  ...scheduleOptionsSchema.shape,
});
export const scheduleChangeSchema = scheduleOptionsSchema.partial();
export const recurrenceSchema = scheduleOptionsSchema.pick({ cron: true, timezone: true });
