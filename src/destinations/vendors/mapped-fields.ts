import { z } from 'zod';
import { permanentError } from '../faults.ts';

export const amountSchema: z.ZodNumber = z.number('must be a number');

/** A margin for the time that the request takes, and for a difference between our clock and the vendor's. */
const MARGIN_MS = 60_000;

/** Throws for an event that is past a vendor's age limit. */
export function checkAge(vendor: string, ageMs: number, mostDays: number): void {
  if (ageMs > mostDays * 86_400_000 - MARGIN_MS)
    throw permanentError('EVENT_TOO_OLD', `${vendor} takes no event that is more than ${mostDays} days old`);
}

/** The fields that have a value. */
export function present<Value>(fields: Readonly<Record<string, Value | undefined>>): Record<string, Value> {
  return Object.fromEntries(Object.entries(fields).filter((field): field is [string, Value] => field[1] !== undefined));
}
