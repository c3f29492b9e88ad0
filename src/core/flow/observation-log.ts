import type { Result } from '../jobs/decide-outcome.ts';
import { type Breaker, healthOf, isClear, type Observations } from './breaker.ts';
import type { BreakerPolicy } from './breaker-policy.ts';

/** What one process has learned about a receiver, and has not yet written to the breaker that all processes share. */
export class ObservationLog {
  #healthyAt: number | null = null;
  #unhealthy = new Set<number>();
  #reason: string | undefined;
  #opensAtOnce = false;
  /** The observations that are being written right now. */
  #writing: Observations | null = null;

  get hasNews(): boolean {
    return this.#healthyAt !== null || this.#unhealthy.size > 0;
  }

  /** Whether the receiver's latest attempt has failed, as far as `breaker` and this log know. */
  isFailing(breaker: Breaker): boolean {
    if (this.#unhealthy.size > 0) return true;
    if (this.#healthyAt !== null) return false;
    return this.#writing ? this.#writing.unhealthy.size > 0 : !isClear(breaker);
  }

  /** Notes how an attempt ended. Failures with the same `source` count as one. */
  add(breaker: Breaker, source: number, result: Result, opensAtOnce: boolean): void {
    const health = healthOf(result);
    if (health === 'unhealthy') {
      this.#unhealthy.add(source);
      this.#opensAtOnce ||= opensAtOnce;
      if ('failure' in result) this.#reason = result.failure.message;
      return;
    }
    // A success changes nothing in a closed breaker with no recent failures, so it needs no database write.
    if (!health || (isClear(breaker) && this.#unhealthy.size === 0 && !this.#writing)) return;
    this.#unhealthy.clear();
    this.#opensAtOnce = false;
    const startedAt = 'timing' in result ? result.timing.startedAt : result.kind === 'snoozed' ? result.answeredAt : 0;
    this.#healthyAt = Math.max(this.#healthyAt ?? 0, startedAt ?? 0);
  }

  /** Gives what is to be written, and starts to collect anew. Call `endWrite` afterwards. */
  beginWrite(): Observations {
    this.#writing = {
      healthyAt: this.#healthyAt,
      unhealthy: this.#unhealthy,
      reason: this.#reason,
      opensAtOnce: this.#opensAtOnce,
    };
    this.#healthyAt = null;
    this.#unhealthy = new Set();
    this.#opensAtOnce = false;
    return this.#writing;
  }

  endWrite(): void {
    this.#writing = null;
  }

  /** Whether the breaker is closed, and will still be when this log has been written to it. */
  staysClosed({ openedAt, streak }: Breaker, { failures }: BreakerPolicy): boolean {
    if (openedAt !== null || this.#opensAtOnce || this.#writing?.opensAtOnce) return false;
    const writing = this.#writing?.unhealthy;
    const unwritten = (writing?.size ?? 0) + this.#unhealthy.size;
    // If no failure is waiting to be written, nothing will open the breaker, so jobs must start. Otherwise they would
    // be claimed and refused for ever.
    if (unwritten === 0 || streak.length + unwritten < failures) return true;
    const earlier = this.#healthyAt === null ? [...streak, ...(writing ?? [])] : [];
    return new Set([...earlier, ...this.#unhealthy]).size < failures;
  }
}
