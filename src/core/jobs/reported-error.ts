import { PermanentError, RetryAfter } from './handler-signals.ts';
import { isInstance, property, readThrown, type Thrown } from './read-thrown.ts';

/** The error of work that failed outside Reprise, and is added as a failed job. */
interface ReportedError {
  readonly thrown: Thrown;
  readonly step: string | null;
  readonly permanent: boolean;
  readonly retryAfterMs: number | null;
}

/** Reads anything that was thrown, or `{ message, code?, step?, permanent? }`. */
export function readReportedError(error: unknown): ReportedError {
  const step = property(error, 'step');
  return {
    thrown: readThrown(error),
    step: typeof step === 'string' ? step : null,
    permanent: isInstance(error, PermanentError) || property(error, 'permanent') === true,
    retryAfterMs: isInstance(error, RetryAfter) ? error.waitMs : null,
  };
}
