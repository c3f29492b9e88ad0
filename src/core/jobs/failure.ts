import { type Cause, causeOf } from '../dlq/cause.ts';
import type { ErrorCode } from './status.ts';

/** Why an attempt failed, cleaned and bounded. Equal failures share one object, which a store writes once. */
export interface Failure {
  readonly code: ErrorCode;
  /** The error's own code, such as `ECONNREFUSED` or `503`. */
  readonly detail: string | null;
  readonly message: string;
  readonly stack: string | null;
  readonly step: string | null;
  readonly cause: Cause;
}

export function lostLeaseFailure(queue: string): Failure {
  const message = 'The worker died or froze each time it ran this job, also when the job ran alone';
  const code = 'crash_loop';
  return { code, detail: null, message, stack: null, step: null, cause: causeOf(queue, null, code, null, message) };
}
