import type { Result } from '../jobs/decide-outcome.ts';
import type { Failure } from '../jobs/failure.ts';
import type { BreakerPolicy } from './breaker-policy.ts';
import type { RateLimit } from './rate-limit.ts';

/** A breaker's state, shared by every process. */
export interface Breaker {
  /**
   * The ids of the jobs whose failures have suggested an outage since the receiver last responded normally. The breaker
   * of a queue with groups has a hash of each job's group instead.
   */
  readonly streak: readonly number[];
  /** Null while it is closed. */
  readonly openedAt: number | null;
  /** Probes made since it opened. */
  readonly probes: number;
  readonly probeAt: number;
  readonly closedAt: number | null;
  /** The error that opened it. */
  readonly reason?: string;
}

export const HEALTHY: Breaker = { streak: [], openedAt: null, probes: 0, probeAt: 0, closedAt: null };

/** Whether the breaker is closed and has seen no failure since the receiver last responded normally. */
export function isClear({ openedAt, streak }: Breaker): boolean {
  return openedAt === null && streak.length === 0;
}

/** What one process has learned about the receiver since it last updated the shared breaker. */
export interface Observations {
  /** The start time of the latest attempt that found the receiver healthy. */
  readonly healthyAt: number | null;
  /** The ids of the jobs that found the receiver unhealthy after that attempt. */
  readonly unhealthy: ReadonlySet<number>;
  /** The latest of their errors. */
  readonly reason?: string;
  /** Whether one of these jobs threw `HoldQueue`, which opens the breaker whatever the number of failures. */
  readonly opensAtOnce?: boolean;
}

const UNHEALTHY_STATUS = /^(401|403|408|429|5\d\d)$/;
const ANY_STATUS = /^[3-5]\d\d$/;
const NETWORK = /^(E(CONN|HOST|NET|AI_|ADDR|TIMEDOUT|NOTFOUND|PIPE|PROTO)|UND_ERR_|HPE_)/;
const TLS = /^(ERR_(SSL|TLS)_|UNABLE_TO_(GET|VERIFY|DECRYPT|DECODE)_|CERT_)|SELF_SIGNED_CERT/;

/** The code of the `DOMException` with which `AbortSignal.timeout` ends a `fetch`. */
const FETCH_TIMEOUT = '23';

/**
 * What an attempt shows about the receiver's health. Null if it shows nothing, as with an error in the job's own data.
 */
export function healthOf(result: Result): 'healthy' | 'unhealthy' | null {
  if (result.kind === 'succeeded') return 'healthy';
  if (result.kind === 'held') return 'unhealthy';
  const health = result.kind === 'failed' ? healthOfFailure(result.failure) : null;
  return health ?? ('answeredAt' in result && result.answeredAt !== undefined ? 'healthy' : null);
}

function healthOfFailure({ code, detail }: Failure): 'healthy' | 'unhealthy' | null {
  if (code === 'timeout') return 'unhealthy';
  if (detail !== null && ANY_STATUS.test(detail))
    return UNHEALTHY_STATUS.test(detail) && code !== 'permanent' ? 'unhealthy' : 'healthy';
  if (code === 'permanent' || detail === null) return null;
  return detail === FETCH_TIMEOUT || NETWORK.test(detail) || TLS.test(detail) ? 'unhealthy' : null;
}

/**
 * Whether the outage may have caused a probe's failure. A permanent failure, or a refusal from a healthy receiver, is
 * caused by the job itself.
 */
export function mayBeOutage(result: Result): boolean {
  return result.kind === 'failed' && result.failure.code !== 'permanent' && healthOf(result) !== 'healthy';
}

/**
 * Whether a failed probe still uses no retry. This ends after `holdForMs`, so that a job which always fails becomes a
 * dead letter in the end.
 */
export function keepsRetries({ openedAt }: Breaker, { holdForMs }: BreakerPolicy, now: number): boolean {
  return openedAt !== null && now - openedAt < holdForMs;
}

/** The breaker's state after these observations. It returns the same object if nothing changes. */
export function afterObservations(
  breaker: Breaker,
  { healthyAt, unhealthy, reason, opensAtOnce }: Observations,
  policy: BreakerPolicy,
  now: number,
): Breaker {
  let next = breaker;
  if (next.openedAt !== null) {
    // Only an attempt that started after the breaker opened can close it.
    if (healthyAt === null || healthyAt < next.openedAt)
      return opensAtOnce && reason !== next.reason ? { ...next, reason } : breaker;
    next = { ...HEALTHY, closedAt: now };
  } else if (healthyAt !== null && next.streak.length > 0) next = { ...next, streak: [] };

  const streak = [...new Set([...next.streak, ...unhealthy])];
  if (opensAtOnce || streak.length >= policy.failures)
    return { ...HEALTHY, openedAt: now, probeAt: now + policy.cooldownMs, reason };
  return streak.length === next.streak.length ? next : { ...next, streak };
}

/**
 * The breaker's state once a probe has started. The time of the next probe is set now, so nothing has to be written if
 * this probe fails or its worker dies.
 */
export function afterProbeStart(breaker: Breaker, policy: BreakerPolicy, now: number): Breaker {
  const probes = breaker.probes + 1;
  return { ...breaker, probes, probeAt: now + Math.min(policy.cooldownMs * 2 ** probes, policy.maxCooldownMs) };
}

/**
 * The breaker's state after a probe that never called the receiver. Nothing was learned, so the next probe is due at
 * once.
 */
export function afterUnusedProbe(breaker: Breaker, now: number): Breaker {
  return breaker.openedAt === null ? breaker : { ...breaker, probes: Math.max(0, breaker.probes - 1), probeAt: now };
}

export const RAMP_MS = 5000;

/**
 * The rate limit just after the breaker closes: 10 jobs a second, doubling every half second. Null at all other times.
 */
export function rampLimit({ closedAt }: Breaker, now: number): RateLimit | null {
  if (closedAt === null || now - closedAt >= RAMP_MS) return null;
  return { max: 10 * 2 ** (Math.max(0, now - closedAt) / 500), perMs: 1000 };
}
