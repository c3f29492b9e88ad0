import ms from 'ms';
import { z } from 'zod';
import { cleanText } from './text/clean-text.ts';

/** A length of time: a string with a unit (`250ms`, `90s`, `5m`, `1h`, `7d`), or milliseconds. */
export type Duration = string | number;
export type DurationSchema = z.ZodType<number, Duration>;

const WITH_UNIT = /^\d{1,15}(\.\d{1,9})? ?(ms|s|m|h|d)$/;

/** The longest duration, and so the longest wait. */
export const LONGEST_MS: number = ms('3650d');

function invalidDurationMessage(issue: { input?: unknown }): string {
  const given = typeof issue.input === 'string' || typeof issue.input === 'number' ? String(issue.input) : null;
  const subject = given === null ? 'expected a duration' : `"${cleanText(given, 40)}" is not a duration`;
  return `${subject}. Write a number and a unit, such as 250ms, 90s, 5m, 1h or 7d`;
}

const text = z.string({ error: invalidDurationMessage }).regex(WITH_UNIT, { error: invalidDurationMessage });

function toMilliseconds(schema: z.ZodType<Duration, Duration>): DurationSchema {
  return schema
    .transform((value) => Math.round(typeof value === 'number' ? value : ms(value as ms.StringValue)))
    .refine((value) => value <= LONGEST_MS, 'must be at most 3650d');
}

/** A duration in a file or a URL. It must have a unit, because a bare number would be ambiguous. */
export const writtenDuration: DurationSchema = toMilliseconds(text);

/** A duration in code. */
export const duration: DurationSchema = toMilliseconds(
  z.union([text, z.number().min(0, { error: invalidDurationMessage })], { error: invalidDurationMessage }),
);

/** A duration between two bounds. */
export function durationWithin(schema: DurationSchema, least: ms.StringValue, most: ms.StringValue): DurationSchema {
  return schema.refine((value) => value >= ms(least) && value <= ms(most), `must be between ${least} and ${most}`);
}
