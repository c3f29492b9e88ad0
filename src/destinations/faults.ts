import { HoldQueue, PermanentError, RetryAfter } from '../core/jobs/handler-signals.ts';

/** The code of a failure that asks for fewer calls, whatever HTTP status it came with. The breaker counts it. */
export const THROTTLED = 429;

/** The code of a failure that the vendor says is its own and will pass. The breaker counts it. */
export const UNAVAILABLE = 503;

/** The code of a request that a vendor refuses for its size. */
export const TOO_LARGE = 413;

/** A job that would fail the same way on every retry. */
export function permanentError(code: string | number, message: string): Error {
  return withoutStack(new PermanentError(message, { code }));
}

/** A failure that is retried, after `waitMs` if the other side named a wait. */
export function retryableError(code: string | number, message: string, waitMs: number | null = null): Error {
  return withoutStack(
    waitMs === null ? Object.assign(new Error(message), { code }) : new RetryAfter(waitMs, { code, message }),
  );
}

/** A fault in the credentials or the set-up, which no job gets past. */
export function holdError(code: string | number, message: string): Error {
  return withoutStack(new HoldQueue(message, { code }));
}

/** It would show only Reprise's own code. */
function withoutStack(error: Error): Error {
  error.stack = undefined;
  return error;
}
