import { HoldQueue, PermanentError, RetryAfter } from '../core/jobs/handler-signals.ts';

/**
 * The error code for a vendor's rate limit, whatever HTTP status the vendor used. It counts towards opening the
 * breaker.
 */
export const THROTTLED = 429;

/**
 * The error code for a failure that the vendor reports as temporary and on its side. It counts towards opening the
 * breaker.
 */
export const UNAVAILABLE = 503;

/** The code of a request that a vendor refuses for its size. */
export const TOO_LARGE = 413;

/** The error for a job that would fail in the same way on every retry. */
export function permanentError(code: string | number, message: string): Error {
  return withoutStack(new PermanentError(message, { code }));
}

/** A failure that is retried, after `waitMs` if the other side named a wait. */
export function retryableError(code: string | number, message: string, waitMs: number | null = null): Error {
  return withoutStack(
    waitMs === null ? Object.assign(new Error(message), { code }) : new RetryAfter(waitMs, { code, message }),
  );
}

/** The error for wrong credentials or settings. Every job would fail in the same way, so it holds the whole queue. */
export function holdError(code: string | number, message: string): Error {
  return withoutStack(new HoldQueue(message, { code }));
}

/** Removes the stack trace, which would show only Reprise's own code and not help the user. */
function withoutStack(error: Error): Error {
  error.stack = undefined;
  return error;
}
