import ms from 'ms';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import { TimedOut } from '../../core/jobs/handler-signals.ts';
import { readReportedError } from '../../core/jobs/reported-error.ts';
import type { PullOutcome } from '../../core/pull/pull-requests.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import { AttemptLog } from '../jobs/attempt-log.ts';
import type { Runtime } from '../runtime.ts';

/** The error's own code when a pull worker neither renewed nor settled in time. */
export const LEASE_LAPSED = 'LEASE_LAPSED';

/** The result that a pull worker has reported for an attempt. */
export function reportedResult(
  runtime: Runtime,
  queue: string,
  outcome: PullOutcome,
  startedAt: number,
  endedAt: number,
): Result {
  const { error, snooze, state } = outcome;
  if (snooze != null)
    return { kind: 'snoozed', startedAt, until: endedAt + snooze, state: state == null ? null : JSON.stringify(state) };
  const timing = { startedAt, endedAt, notes: notesOf(runtime, outcome, endedAt - startedAt) };
  if (!error) return { kind: 'succeeded', timing };
  const { thrown, step, permanent } = readReportedError(error);
  const failure = runtime.failures.read(queue, permanent ? 'permanent' : 'delivery_failed', thrown, step);
  return { kind: 'failed', timing, failure, retryAfterMs: error.retry_after ?? null };
}

function notesOf({ redactor }: Runtime, { result, logs }: PullOutcome, durationMs: number): string | null {
  if (result === undefined && !logs?.length) return null;
  const log = new AttemptLog(redactor, performance.now() - durationMs);
  for (const line of logs ?? []) log.log([line]);
  if (result !== undefined) log.recordResult(result);
  return log.read().text;
}

/** The result of an attempt whose lease has ended with no word from its pull worker. */
export function lapsedResult(
  { failures }: Runtime,
  { leaseMs, timeoutMs }: QueueDefinition,
  { queue, claimedAt, leaseUntil }: { queue: string; claimedAt: number; leaseUntil: number },
  endedAt: number,
): Result & { kind: 'failed' } {
  const hasTimedOut = timeoutMs !== null && (timeoutMs <= leaseMs || leaseUntil >= claimedAt + timeoutMs);
  const message = hasTimedOut
    ? new TimedOut(timeoutMs).message
    : `The pull worker did not renew or settle the job within its lease of ${ms(leaseMs)}`;
  const thrown = { message, detail: hasTimedOut ? null : LEASE_LAPSED, stack: null };
  const timing = { startedAt: claimedAt, endedAt, notes: null };
  return { kind: 'failed', timing, failure: failures.read(queue, 'timeout', thrown, null), retryAfterMs: null };
}
