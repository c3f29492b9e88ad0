import { JOB_HELD_BECAUSE } from '../../core/jobs/hold-words.ts';
import type { JobHold } from '../../core/jobs/job-hold.ts';
import type { RetryPolicy } from '../../core/jobs/retry-policy.ts';
import type { Status } from '../../core/jobs/status.ts';
import type { Held } from '../../core/queues/queue-view.ts';
import { counted, formatCount } from '../../core/text/counted.ts';
import type { Wire } from '../../http/wire.ts';

/** Each status with a short explanation, because other queue systems use the same words with other meanings. */
export const STATUS_LABELS: Record<Status, string> = {
  pending: 'Pending: needs you',
  retrying: 'Retrying: automatic',
  replaying: 'Replaying: in flight',
  resolved: 'Resolved: recovered',
  discarded: 'Discarded: stopped',
  queued: 'Queued: waits its turn',
  running: 'Running: first attempt',
  succeeded: 'Succeeded: never failed',
};

/** A job's status, which also says if a bridge has sent the job and waits for its outcome. */
export function statusText({ status, settling }: { status: Status; settling?: boolean | undefined }): string {
  return settling ? 'Settling: sent, outcome not known' : STATUS_LABELS[status];
}

/** Why a queue's jobs cannot start. */
export const HELD_BECAUSE: Record<Held['reason'], string> = {
  paused: 'it is paused',
  no_worker: 'no worker is up for it',
  breaker: 'its breaker is open',
  bridge: 'its bridge is down',
  blocked: 'dead letters block their order keys',
};

/** Why a job's order key or group holds it, or null if neither does. */
export function jobHoldText({ held, blocked_by, waits_for }: Wire<JobHold>): string | null {
  const reason = held ?? (blocked_by && 'blocked');
  return reason ? `${JOB_HELD_BECAUSE[reason]} ${blocked_by ?? waits_for ?? ''}`.trimEnd() : null;
}

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
  ['ms', 1],
] as const;

/** A duration as the configuration would write it. */
export function span(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size && ms % size === 0) ?? ['ms', 1];
  return `${ms / size}${unit}`;
}

/** Such as "5m ago" or "in 2h". */
export function relative(time: string | null): string | null {
  if (time === null) return null;
  const ahead = Date.parse(time) - Date.now();
  const distance = Math.abs(ahead);
  if (distance < 1000) return 'now';
  const [unit, size] = UNITS.find(([, size]) => distance >= 2 * size && size > 1) ?? ['s', 1000];
  const amount = `${Math.floor(distance / size)}${unit}`;
  return ahead > 0 ? `in ${amount}` : `${amount} ago`;
}

/** A time in UTC, to the second, as `--since` takes it. */
export function absolute(time: string): string {
  return time.replace(/\.\d+Z$/, 'Z');
}

/** A time in UTC followed by its distance from now, such as "2027-01-31T09:00:00Z (5m ago)". */
export function moment(time: string | null | undefined): string | null {
  return time ? `${absolute(time)} (${relative(time)})` : null;
}

/** A filter of the API, such as "queue=orders status=pending". */
export function filterText(filter: object | null): string {
  return Object.entries(filter ?? {})
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => (name === 'where' ? `where ${[value].flat().join(' and ')}` : `${name}=${value}`))
    .join(' ');
}

/** A retry policy, such as "4 retries, after 1m, 5m, 15m, 1h". */
export function retryText({ waits, maxRetries, ttlMs }: Omit<RetryPolicy, 'jitter'>): string {
  if (maxRetries === 0) return 'no retries';
  const pace =
    'baseMs' in waits
      ? `after ${span(waits.baseMs)}, growing ${waits.factor}x up to ${span(waits.maxMs)}`
      : `after ${waits.slice(0, maxRetries).map(span).join(', ')}${waits.length < maxRetries ? ', …' : ''}`;
  return `${counted(maxRetries, 'retry', 'retries')}, ${pace}${ttlMs === null ? '' : `, within ${span(ttlMs)}`}`;
}

/** "no canary", or such as "a canary of 10". */
export function canaryText(canary: number): string {
  return canary === 0 ? 'no canary' : `a canary of ${canary}`;
}

/** How an attempt ended, such as "failed in download: No route to host". */
export function outcomeText({
  outcome,
  step,
  error,
  presumed,
}: {
  outcome: string;
  presumed?: boolean | undefined;
  step: string | null;
  error: string | null;
}): string {
  if (presumed) return 'presumed to have succeeded: the message did not come back';
  return `${outcome}${step ? ` in ${step}` : ''}${error ? `: ${error}` : ''}`;
}

/** Says which part of a list is shown, if it is not all of it. */
export function pageText(shown: number, total: number, offset = 0): string | false {
  if (shown === total) return false;
  if (shown === 0) return `There are only ${formatCount(total)}, so --offset ${offset} is past the end.`;
  const more = offset + shown < total ? ` For the next: --offset ${offset + shown}` : '';
  return `Showing ${formatCount(offset + 1)} to ${formatCount(offset + shown)} of ${formatCount(total)}.${more}`;
}
