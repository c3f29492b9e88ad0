import ms from 'ms';
import { type Duration, duration } from '../duration.ts';
import { LIMITS } from '../limits.ts';
import { validate } from '../validate.ts';
import { encodePayload } from './payload.ts';

/** Options of the errors that a handler throws. */
export interface HandlerErrorOptions extends ErrorOptions {
  /** The error's own code, shown as the entry's `errorDetail`. */
  code?: string | number | undefined;
}

class HandlerError extends Error {
  declare readonly code?: string | number;

  constructor(message?: string, options: HandlerErrorOptions = {}) {
    super(message, options);
    if (options.code !== undefined) this.code = options.code;
  }
}

/** Throw it from a handler to skip the retries: the job becomes a dead letter at once. */
export class PermanentError extends HandlerError {
  override readonly name: string = 'PermanentError';
}

/** Throw it from a handler to fail the attempt and choose the wait before the next one. It uses a retry. */
export class RetryAfter extends HandlerError {
  override readonly name: string = 'RetryAfter';
  readonly waitMs: number;

  constructor(wait: Duration, options: HandlerErrorOptions & { message?: string | undefined } = {}) {
    super(options.message ?? 'The handler asked for a later retry', options);
    this.waitMs = validate(duration, wait, 'RetryAfter wait');
  }
}

/**
 * Throw it when no job can succeed until a person acts, as with a revoked credential. The job uses no attempt, and the
 * queue's breaker opens at once. Without a breaker, or in an operator's single replay, it is an ordinary failure.
 */
export class HoldQueue extends HandlerError {
  override readonly name: string = 'HoldQueue';
}

/** The error for an attempt, or one of its steps, that has run past its time limit. */
export class TimedOut extends Error {
  /** `limit` names the limit, if it is not a `timeout`. */
  constructor(afterMs: number, limit?: string) {
    super(`Timed out after ${ms(afterMs)}${limit ? `, at the end of ${limit}` : ''}`);
    this.stack = undefined;
  }
}

/** Throw it from a handler to run again later without using an attempt. `state` comes back as `job.state`. */
export class Snooze extends Error {
  override readonly name: string = 'Snooze';
  readonly waitMs: number;
  /** `state` as JSON. */
  readonly stateText: string | null;

  constructor(wait: Duration, options: { state?: unknown } = {}) {
    super('The job is snoozed');
    this.waitMs = validate(duration, wait, 'Snooze wait');
    this.stateText =
      options.state === undefined ? null : encodePayload(options.state, LIMITS.resultBytes, 'Snooze state');
  }
}
