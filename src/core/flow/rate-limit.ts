import { z } from 'zod';
import { type Duration, type DurationSchema, durationWithin } from '../duration.ts';
import { strict } from '../validate.ts';

/** At most `max` attempts start in any period of `per`, evenly spaced, across all processes. */
export interface RateLimitOptions<D = Duration> {
  max: number;
  per: D;
}

export function rateLimitSchema(duration: DurationSchema): z.ZodType<RateLimitOptions<number>> {
  return strict({ max: z.int().min(1).max(1_000_000_000), per: durationWithin(duration, '1ms', '31d') });
}

export function resolveRateLimit(settings: RateLimitOptions<number> | undefined): RateLimit | null {
  return settings ? { max: settings.max, perMs: settings.per } : null;
}

/** At most `max` attempts start in any period of `perMs`, across all processes. */
export interface RateLimit {
  readonly max: number;
  readonly perMs: number;
}

/** How many attempts may start now. */
export interface Allowance {
  readonly count: number;
  /** After `n` attempts start, the next one may start at `from + n * intervalMs`. */
  readonly from: number;
  readonly intervalMs: number;
}

/**
 * Works out how many attempts may start now. Attempts are evenly spaced, and `nextAllowedAt` is the time of the next
 * one. A claim that is late by up to `slackMs` may take the attempts that it missed. The interval is slightly longer to
 * allow for that, so that no period ever has more than `max` attempts.
 */
export function allowanceAt({ max, perMs }: RateLimit, nextAllowedAt: number, now: number): Allowance {
  const slackMs = Math.min(perMs * 0.02, 1000);
  const intervalMs = (perMs + slackMs) / max;
  const from = Math.max(nextAllowedAt, now - slackMs);
  return { count: from > now ? 0 : Math.floor((now - from) / intervalMs) + 1, from, intervalMs };
}
