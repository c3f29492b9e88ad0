/** At most `max` attempts start in any period of `perMs`, across all processes. */
export interface RateLimit {
  readonly max: number;
  readonly perMs: number;
}

/** How many attempts may start now. */
export interface Allowance {
  readonly count: number;
  /** Taking `n` of them moves the queue's next turn to `from + n * intervalMs`. */
  readonly from: number;
  readonly intervalMs: number;
}

/**
 * Attempts are evenly spaced, and `nextAllowedAt` is the next one's time. A claim that comes a little late may catch up.
 * The spacing is wider by as much, so that catching up never puts more than `max` into one period.
 */
export function allowanceAt({ max, perMs }: RateLimit, nextAllowedAt: number, now: number): Allowance {
  const slackMs = Math.min(perMs * 0.02, 1000);
  const intervalMs = (perMs + slackMs) / max;
  const from = Math.max(nextAllowedAt, now - slackMs);
  return { count: from > now ? 0 : Math.floor((now - from) / intervalMs) + 1, from, intervalMs };
}
