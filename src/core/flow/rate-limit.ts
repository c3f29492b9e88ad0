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
