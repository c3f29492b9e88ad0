import { z } from 'zod';
import { timeSchema } from '../dlq/filter.ts';
import { LONGEST_MS } from '../duration.ts';

/**
 * The due time of a successor, which is a job that waits for an earlier job with its key. No clock reaches it, so a
 * successor is stored like any delayed job, and claims need not know of it.
 */
export const NEVER_DUE: number = 2 ** 47;

/** A moment: a `Date`, an RFC 3339 string with its offset, or epoch milliseconds. */
export type Time = Date | string | number;

/** The time at which a job is to run, as HTTP and the CLI take it. */
export const writtenRunAtSchema: z.ZodType<Date, Date | string> = timeSchema.refine(
  (time) => time.getTime() <= Date.now() + LONGEST_MS,
  'must be at most 3650 days from now',
);

/** The same in code, where it may also be a number. */
export const runAtSchema: z.ZodType<Date, Time> = z.preprocess(
  (time: Time) => (typeof time === 'number' ? new Date(time) : time),
  writtenRunAtSchema,
);

/** When a job that is added at `now` is due. A time in the past means now, so that it cannot overtake waiting jobs. */
export function dueAtOf({ runAt, delayMs }: { runAt?: number | undefined; delayMs: number }, now: number): number {
  return runAt === undefined ? now + delayMs : Math.max(now, runAt);
}
