/** A queue's breaker options with every default filled in. */
export interface BreakerPolicy {
  /** The breaker opens when this many different jobs fail with no healthy response between them. */
  readonly failures: number;
  readonly cooldownMs: number;
  readonly maxCooldownMs: number;
  /** For this long after it opens, a probe that fails uses no retry. */
  readonly holdForMs: number;
}

export const DEFAULT_HOLD_MS: number = 3 * 86_400_000;
