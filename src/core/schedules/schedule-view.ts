import { z } from 'zod';
import { OUTCOMES } from '../jobs/status.ts';
import { RUN_TRIGGERS, SCHEDULE_SOURCES, SCHEDULE_STATUSES } from './schedule-state.ts';

const text = z.string().nullable();

/** One run of a schedule, or the ticks that were skipped in a row. */
const runSchema = z.object({
  number: z.int(),
  jobId: text.describe('Null for skipped ticks'),
  trigger: z.enum(RUN_TRIGGERS).describe('catch_up: the one run for several ticks that were missed'),
  actor: text.describe('Who asked for a manual run'),
  dueAt: z.date(),
  status: z
    .enum(['queued', 'running', 'retrying', 'succeeded', 'failed', 'discarded', 'removed', 'skipped'])
    .describe('failed: its entry is pending'),
  skipped: z.int().describe('How many ticks'),
  nextRetryAt: z.date().nullable().describe('Null unless it is waiting to retry'),
});
export type ScheduleRun = z.output<typeof runSchema>;

/** One line of a schedule's history: an attempt, or a run that has none to show. */
export const historyLineSchema = z.object({
  run: runSchema,
  attempt: z
    .int()
    .nullable()
    .describe("Null for a skip, before a run's first attempt has ended, or once its job is gone"),
  replayedBy: text,
  startedAt: z.date().nullable(),
  lateMs: z
    .int()
    .nullable()
    .describe("How long after its tick a run's first attempt began or has waited, if a minute or more"),
  durationMs: z.int().nullable(),
  outcome: z.enum(OUTCOMES).nullable(),
  step: text,
  error: text,
});
export type HistoryLine = z.output<typeof historyLineSchema>;

/** What a cron means. */
export const cronPreviewSchema = z.object({
  description: z.string().describe('The cron in plain words'),
  nextRuns: z.array(z.date()),
});
export type CronPreview = z.output<typeof cronPreviewSchema>;

/** A schedule, without its payload. */
export const scheduleSchema = z.object({
  name: z.string(),
  status: z.enum(SCHEDULE_STATUSES),
  source: z.enum(SCHEDULE_SOURCES).describe('Only one from the API can be changed or deleted there'),
  queue: z.string(),
  cron: z.string(),
  timezone: z.string(),
  retries: z.int(),
  suspendAfter: z.int(),
  notify: z.array(z.string()).readonly().nullable().describe('Null: the channels that take the event'),
  removedChannels: z
    .array(z.string())
    .describe('The channels in notify that no longer exist. If none is left, notify counts as null'),
  ...cronPreviewSchema.shape,
  nextRunAt: z.date().nullable().describe('Null unless it is active'),
  failures: z.int().describe('Failed runs in a row'),
  unfinishedJobId: text.describe('The run that is queued, running or retrying'),
  unfinishedQueue: text.describe("That run's queue. It differs from `queue` if that was changed after the run began"),
  recentRuns: z.array(runSchema).describe('Latest first'),
});
export type Schedule = z.output<typeof scheduleSchema>;

export const scheduleDetailSchema = scheduleSchema.extend({ payload: z.unknown() });
/** A schedule with its payload. */
export type ScheduleDetail = z.output<typeof scheduleDetailSchema> & { payloadText: string };
