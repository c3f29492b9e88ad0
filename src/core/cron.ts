import { Cron } from 'croner';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { cleanText } from './clean-text.ts';
import { LIMITS } from './limits.ts';

/** When something recurs. */
export interface Recurrence {
  readonly cron: string;
  readonly timezone: string;
}

const parsed = new LRUCache<string, Cron>({ max: 2000 });

function parse({ cron, timezone }: Recurrence): Cron {
  const key = `${timezone} ${cron}`;
  const known = parsed.get(key) ?? new Cron(cron, { timezone });
  parsed.set(key, known);
  return known;
}

/** The first tick after a time, or null if there is none. */
export function nextTick(recurrence: Recurrence, after: number): number | null {
  return parse(recurrence).nextRun(new Date(after))?.getTime() ?? null;
}

/** `first` and the ticks that follow it, `count` at most. */
export function ticksFrom(recurrence: Recurrence, first: number | null, count: number): Date[] {
  if (first === null) return [];
  return [new Date(first), ...(count > 1 ? ticksFrom(recurrence, nextTick(recurrence, first), count - 1) : [])];
}

function problemOf(cron: string): string | null {
  // The library would take a date, or a seventh field for the year, and either can run out.
  if (cron.includes(':') || !/^(@\w+|\S+( \S+){4,5})$/.test(cron))
    return 'it needs five fields (minute, hour, day, month, weekday), as in "30 2 * * *", or six with seconds first';
  try {
    return nextTick({ cron, timezone: 'UTC' }, 0) === null ? 'that day never comes' : null;
  } catch (error) {
    return (error as Error).message.replace(/^CronPattern: /, '');
  }
}

export const cronSchema: z.ZodType<string, string> = z
  .string('must be a cron in quotes, such as "30 2 * * *"')
  .max(LIMITS.nameLength, { abort: true })
  .overwrite((cron) => cron.trim().replace(/\s+/g, ' '))
  .superRefine((cron, context) => {
    const problem = problemOf(cron);
    if (problem) context.addIssue(cleanText(`cannot use the cron "${cron}": ${problem}`, LIMITS.messageLength));
  });

export const timezoneSchema: z.ZodType<string, string> = z.string().superRefine((timeZone, context) => {
  try {
    // Only some runtimes take an offset, and every process must be able to read a schedule.
    new Intl.DateTimeFormat('en', { timeZone: timeZone.replace(/^[+\-−]/, '?') });
  } catch {
    context.addIssue(`there is no time zone "${cleanText(timeZone, 60)}". Write a name such as Europe/Berlin or UTC`);
  }
});
