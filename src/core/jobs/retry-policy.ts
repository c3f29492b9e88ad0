import { LONGEST_MS } from '../duration.ts';
import { RepriseError } from '../reprise-error.ts';
import type { RetrySettings } from './retry-options.ts';

/** A queue's retry options with every default filled in. */
export interface RetryPolicy {
  /** A list whose last wait repeats, or a wait that grows. */
  readonly waits: readonly number[] | { readonly baseMs: number; readonly factor: number; readonly maxMs: number };
  readonly maxRetries: number;
  readonly jitter: number;
  readonly ttlMs: number | null;
  /**
   * The longest wait that a `RetryAfter` may ask for. Schedules set it, because a longer wait would delay the
   * notification of a failed run.
   */
  readonly longestAskedMs?: number;
}

const DEFAULT_JITTER = 0.1;
const DEFAULT_WAITS = [60_000, 300_000, 900_000, 3_600_000];

/** Reads `DLQ_MAX_RETRIES`, the number of retries for queues that give neither a count nor a list of delays. */
export function readDefaultMaxRetries(variable: string | undefined): number {
  const text = variable?.trim() ?? '';
  if (text === '') return DEFAULT_WAITS.length;
  if (/^\d{1,6}$/.test(text)) return Number(text);
  throw new RepriseError('invalid_config', `DLQ_MAX_RETRIES is "${text}". Set it to a whole number from 0 to 999999.`);
}

export function resolveRetryPolicy(settings: RetrySettings, defaultMaxRetries: number): RetryPolicy {
  const { delays, every, exponential } = settings;
  const fixedWaits = delays ?? (every === undefined ? DEFAULT_WAITS : [every]);
  return {
    waits: exponential
      ? {
          baseMs: exponential.base ?? 1000,
          factor: exponential.factor ?? 2,
          maxMs: exponential.max ?? Math.max(3_600_000, exponential.base ?? 0),
        }
      : fixedWaits,
    maxRetries: settings.maxRetries ?? delays?.length ?? defaultMaxRetries,
    jitter: settings.jitter ?? DEFAULT_JITTER,
    ttlMs: settings.ttl ?? null,
  };
}

/** The waits before a scheduled run's retries. */
export const SCHEDULE_WAITS: readonly number[] = DEFAULT_WAITS.slice(0, 3);

export function scheduleRetryPolicy(retries: number): RetryPolicy {
  return {
    waits: SCHEDULE_WAITS,
    maxRetries: retries,
    jitter: DEFAULT_JITTER,
    ttlMs: null,
    longestAskedMs: SCHEDULE_WAITS.at(-1),
  };
}

/**
 * Merges a queue's retry options with its destination's defaults. If there is a fixed wait and a TTL but no number of
 * retries, the number is made large enough to reach the TTL.
 */
export function overDefaultRetry(defaults: RetrySettings, given: RetrySettings): RetrySettings {
  const { delays, every, exponential } =
    (given.delays ?? given.every ?? given.exponential) === undefined ? defaults : given;
  const ttl = given.ttl ?? defaults.ttl;
  const jitter = given.jitter ?? defaults.jitter;
  const shortestMs = (every ?? 0) * (1 - (jitter ?? DEFAULT_JITTER));
  const enough = ttl !== undefined && shortestMs > 0 ? Math.min(Math.ceil(ttl / shortestMs) + 1, 999_999) : undefined;
  const maxRetries = given.maxRetries ?? given.delays?.length ?? defaults.maxRetries ?? enough;
  return { delays, every, exponential, ttl, jitter, maxRetries };
}

/** The wait before the next retry, when `retriesUsed` have been made. `random` gives a number in [0, 1). */
export function retryWait({ waits, jitter }: RetryPolicy, retriesUsed: number, random: () => number): number {
  const spread = 1 + jitter * (2 * random() - 1);
  if (!('baseMs' in waits)) {
    return Math.min(Math.round((waits[Math.min(retriesUsed, waits.length - 1)] ?? 0) * spread), LONGEST_MS);
  }
  // Capping before the jitter as well keeps retries spread out once they have reached the cap.
  const grown = Math.min(waits.baseMs * waits.factor ** retriesUsed, waits.maxMs);
  return Math.min(Math.round(grown * spread), waits.maxMs);
}
