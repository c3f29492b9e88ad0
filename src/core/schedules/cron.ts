import { Cron } from 'croner';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { LIMITS } from '../limits.ts';
import { cleanText } from '../text/clean-text.ts';
import { ambiguityOf } from './cron-ambiguity.ts';
import { firstInstantOf, isTimeZone, wallTimeOf } from './wall-time.ts';

/** When something recurs. */
export interface Recurrence {
  readonly cron: string;
  readonly timezone: string;
}

const parsed = new LRUCache<string, Cron>({ max: 2000 });

function parse({ cron, timezone }: Recurrence): Cron {
  const key = `${timezone} ${cron}`;
  // The option lets a step start at a number, as in 5/15.
  const known = parsed.get(key) ?? new Cron(cron, { timezone, sloppyRanges: true });
  parsed.set(key, known);
  return known;
}

/** The first tick after a time, or null if there is none. */
export function nextTick({ cron, timezone }: Recurrence, after: number): number | null {
  const next = (zone: string, time: number): number | null =>
    parse({ cron, timezone: zone }).nextRun(new Date(time))?.getTime() ?? null;
  // A cron that runs in every hour follows elapsed time, so daylight saving needs no special handling. UTC needs none
  // either.
  if (cron === '@hourly' || cron.split(' ').at(-4) === '*' || timezone === 'UTC') return next(timezone, after);
  // A time of day must fire once a day, even when daylight saving skips or repeats it. The cron library gets this wrong
  // for a list of times, so the tick is found in wall time and then converted.
  for (let wall = next('UTC', wallTimeOf(after, timezone)); wall !== null; wall = next('UTC', wall)) {
    const tick = firstInstantOf(wall, timezone);
    if (tick > after) return tick;
  }
  return null;
}

/** `first` and the ticks that follow it, `count` at most. */
export function ticksFrom(recurrence: Recurrence, first: number | null, count: number): Date[] {
  if (first === null) return [];
  return [new Date(first), ...(count > 1 ? ticksFrom(recurrence, nextTick(recurrence, first), count - 1) : [])];
}

function problemOf(cron: string): string | null {
  // The cron library also accepts a date, or a seventh field for the year. Both are refused, because such a schedule
  // would stop having ticks.
  if (cron.includes(':') || !/^(@\w+|\S+( \S+){4,5})$/.test(cron))
    return 'it needs five fields (minute, hour, day, month, weekday), as in "30 2 * * *", or six with seconds first';
  const ambiguity = ambiguityOf(cron);
  if (ambiguity) return ambiguity;
  try {
    return nextTick({ cron, timezone: 'UTC' }, 0) === null ? 'that day never comes' : null;
  } catch (error) {
    return (error as Error).message.replace(/^CronPattern: /, '');
  }
}

/** Checks a new or changed cron. A stored cron is not checked again, so it keeps working as before. */
export const cronSchema: z.ZodType<string, string> = z
  .string('must be a cron in quotes, such as "30 2 * * *"')
  .max(LIMITS.nameLength, { abort: true })
  .overwrite((cron) => cron.trim().replace(/\s+/g, ' '))
  .superRefine((cron, context) => {
    const problem = problemOf(cron);
    if (problem) context.addIssue(cleanText(`cannot use the cron "${cron}": ${problem}`, LIMITS.messageLength));
  });

export const timezoneSchema: z.ZodType<string, string> = z.string().superRefine((name, context) => {
  // An abbreviation would be misread: BST is taken for Bangladesh, and EST has no summer time.
  if (!/^(UTC|GMT)$|\//i.test(name) || !isTimeZone(name))
    context.addIssue(`there is no time zone "${cleanText(name, 60)}". Write a name such as Europe/Berlin or UTC`);
});
