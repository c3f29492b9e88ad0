import { z } from 'zod';
import { type Duration, type DurationSchema, durationWithin } from '../duration.ts';
import { strict } from '../validate.ts';

/** When a failed job is tried again. Give at most one of `delays`, `every` and `exponential`. */
export interface RetryOptions<D = Duration> {
  /** The wait before each retry; the last one repeats. Default: 1m, 5m, 15m, 1h. */
  delays?: readonly D[] | undefined;
  /** The same wait before every retry. */
  every?: D | undefined;
  /** A wait that starts at `base` (1s) and grows by `factor` (2) up to `max` (1h). */
  exponential?: { base?: D | undefined; factor?: number | undefined; max?: D | undefined } | undefined;
  /** Default: the number of `delays`, else `DLQ_MAX_RETRIES`, else 4. */
  maxRetries?: number | undefined;
  /** No retry runs later than this after the first failure. */
  ttl?: D | undefined;
  /** How far a wait may stray, from 0 to 1. Default 0.1: ±10%. */
  jitter?: number | undefined;
}

/** Retry options after parsing. Every duration is in milliseconds. */
export type RetrySettings = RetryOptions<number>;

export function retrySchema(duration: DurationSchema): z.ZodType<RetrySettings> {
  return strict({
    delays: z.array(duration).max(1000).optional(),
    every: duration.optional(),
    exponential: strict({
      base: durationWithin(duration, '1ms', '3650d').optional(),
      factor: z.number().min(1).optional(),
      max: duration.optional(),
    }).optional(),
    maxRetries: z.int().min(0).max(999_999).optional(),
    ttl: duration.optional(),
    jitter: z.number().min(0).max(1).optional(),
  })
    .refine(
      (retry) => [retry.delays, retry.every, retry.exponential].filter((kind) => kind !== undefined).length <= 1,
      'give only one of delays, every and exponential',
    )
    .refine(
      (retry) => retry.delays?.length !== 0 || !retry.maxRetries,
      'delays needs a wait when maxRetries is above 0',
    );
}
