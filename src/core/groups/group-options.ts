import type { z } from 'zod';
import { concurrencySchema } from '../destinations/destination.ts';
import type { Duration, DurationSchema } from '../duration.ts';
import { type RateLimit, type RateLimitOptions, rateLimitSchema, resolveRateLimit } from '../flow/rate-limit.ts';
import { nameSchema } from '../name.ts';
import { flagOrOptions, strict } from '../validate.ts';

/** How a queue's jobs are divided among tenants, and the limits of each. */
export interface GroupOptions<D = Duration> {
  /** The dotted payload path of a job's group, for a job that is added without one. */
  by?: string | undefined;
  /** The most jobs of one group that run at once, across all processes. */
  concurrency?: number | undefined;
  /** The rate limit of each group, across all processes. */
  rateLimit?: RateLimitOptions<D> | undefined;
}

/** `GroupOptions` with every default filled in. */
export interface GroupPolicy {
  readonly by: string | null;
  readonly concurrency: number | null;
  readonly rateLimit: RateLimit | null;
}

export function groupsSchema(duration: DurationSchema): z.ZodType<boolean | GroupOptions<number>> {
  return flagOrOptions(
    strict({
      by: nameSchema.optional(),
      concurrency: concurrencySchema.optional(),
      rateLimit: rateLimitSchema(duration).optional(),
    }),
  );
}

export function resolveGroups(settings: boolean | GroupOptions<number>): GroupPolicy | null {
  if (settings === false) return null;
  const { by = null, concurrency = null, rateLimit } = settings === true ? {} : settings;
  return { by, concurrency, rateLimit: resolveRateLimit(rateLimit) };
}
