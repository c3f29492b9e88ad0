import type { Result } from '../jobs/decide-outcome.ts';
import type { Failure } from '../jobs/failure.ts';
import type { BreakerPolicy } from './breaker-policy.ts';
import type { RateLimit } from './rate-limit.ts';

/** A breaker's state, shared by every process. */
export interface Breaker {
  /** The jobs that have found the other side unwell since it was last well. */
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

/** What a process has seen since it last reported. */
interface Observations {
  /** When the latest attempt that found the other side well started. */
  readonly healthyAt: number | null;
  /** The jobs that found it unwell after that. */
  readonly unhealthy: ReadonlySet<number>;
  /** The latest of their errors. */
  readonly reason?: string;
  /** Whether one of them found that no job can succeed. */
  readonly hopeless?: boolean;
}

const UNHEALTHY_STATUS = /^(401|403|408|429|5\d\d)$/;
const ANY_STATUS = /^[3-5]\d\d$/;
const NETWORK = /^(E(CONN|HOST|NET|AI_|ADDR|TIMEDOUT|NOTFOUND|PIPE|PROTO)|UND_ERR_|HPE_)/;
const TLS = /^(ERR_(SSL|TLS)_|UNABLE_TO_(GET|VERIFY|DECRYPT|DECODE)_|CERT_)|SELF_SIGNED_CERT/;

/** The code of the `DOMException` with which `AbortSignal.timeout` ends a `fetch`. */
const FETCH_TIMEOUT = '23';

/** What an attempt says of the other side. A failure that is about the job alone may say nothing. */
export function healthOf(result: Result): 'healthy' | 'unhealthy' | null {
  if (result.kind === 'succeeded') return 'healthy';
  if (result.kind === 'held') return 'unhealthy';
  const told = result.kind === 'failed' ? healthOfFailure(result.failure) : null;
  return told ?? ('answeredAt' in result && result.answeredAt !== undefined ? 'healthy' : null);
}

function healthOfFailure({ code, detail }: Failure): 'healthy' | 'unhealthy' | null {
  if (code === 'timeout') return 'unhealthy';
  if (detail !== null && ANY_STATUS.test(detail))
    return UNHEALTHY_STATUS.test(detail) && code !== 'permanent' ? 'unhealthy' : 'healthy';
  if (code === 'permanent' || detail === null) return null;
  return detail === FETCH_TIMEOUT || NETWORK.test(detail) || TLS.test(detail) ? 'unhealthy' : null;
}

/** Whether a probe's result may be the outage's doing. A permanent failure, or a healthy receiver's refusal, is the job's own. */
export function mayBeOutage(result: Result): boolean {
  return result.kind === 'failed' && result.failure.code !== 'permanent' && healthOf(result) !== 'healthy';
}

/** Whether the breaker still keeps its jobs' retries. That ends in time, so that jobs which always fail end too. */
export function keepsRetries({ openedAt }: Breaker, { holdForMs }: BreakerPolicy, now: number): boolean {
  return openedAt !== null && now - openedAt < holdForMs;
}

/** The breaker after some sightings. It is the same object if they change nothing. */
export function afterObservations(
  breaker: Breaker,
  { healthyAt, unhealthy, reason, hopeless }: Observations,
  policy: BreakerPolicy,
  now: number,
): Breaker {
  let next = breaker;
  if (next.openedAt !== null) {
    // An attempt from before the opening is old news.
    if (healthyAt === null || healthyAt < next.openedAt)
      return hopeless && reason !== next.reason ? { ...next, reason } : breaker;
    next = { ...HEALTHY, closedAt: now };
  } else if (healthyAt !== null && next.streak.length > 0) next = { ...next, streak: [] };

  const streak = [...new Set([...next.streak, ...unhealthy])];
  if (hopeless || streak.length >= policy.failures)
    return { ...HEALTHY, openedAt: now, probeAt: now + policy.cooldownMs, reason };
  return streak.length === next.streak.length ? next : { ...next, streak };
}

/** The breaker once a probe has started. The next wait is set now, so that a probe that fails or dies needs no word. */
export function afterProbeStart(breaker: Breaker, policy: BreakerPolicy, now: number): Breaker {
  const probes = breaker.probes + 1;
  return { ...breaker, probes, probeAt: now + Math.min(policy.cooldownMs * 2 ** probes, policy.maxCooldownMs) };
}

/** The breaker after a probe that made no call. It has learnt nothing, so the next one goes at once. */
export function afterUnusedProbe(breaker: Breaker, now: number): Breaker {
  return breaker.openedAt === null ? breaker : { ...breaker, probes: Math.max(0, breaker.probes - 1), probeAt: now };
}

const RAMP_MS = 5000;

/** The pace just after closing: 10 a second, doubling every half second. Null when there is none. */
export function rampLimit({ closedAt }: Breaker, now: number): RateLimit | null {
  if (closedAt === null || now - closedAt >= RAMP_MS) return null;
  return { max: 10 * 2 ** (Math.max(0, now - closedAt) / 500), perMs: 1000 };
}
