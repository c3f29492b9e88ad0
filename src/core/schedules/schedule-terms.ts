import { SCHEDULE_WAITS } from '../jobs/retry-policy.ts';
import type { ScheduleOptions } from './schedule-options.ts';

/** A schedule's options with every default filled in. Its payload is kept apart. */
export type ScheduleTerms = {
  readonly [Key in Exclude<keyof ScheduleOptions, 'payload'>]: Exclude<ScheduleOptions[Key], undefined>;
};

/** What a schedule gets for each option that it leaves out. */
export const DEFAULT_TERMS: Omit<ScheduleTerms, 'queue' | 'cron'> = {
  timezone: 'UTC',
  retries: SCHEDULE_WAITS.length,
  suspendAfter: 5,
  notify: null,
};
