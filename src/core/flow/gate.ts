import type { QueueDefinition } from '../queues/queue-definition.ts';
import { type Breaker, HEALTHY, rampLimit } from './breaker.ts';
import { type Allowance, allowanceAt, type RateLimit } from './rate-limit.ts';

/** A queue's flow control, shared by every process. */
export interface Gate {
  readonly version: number;
  /** When the rate limit next lets an attempt start. */
  readonly nextAllowedAt: number;
  readonly breaker: Breaker;
  /** Whether the latest probe still holds its lease. */
  readonly probing: boolean;
}

type Flow = Pick<QueueDefinition, 'rateLimit' | 'breaker'>;

/** What a gate lets through at one moment. */
export interface Admission {
  /** Null when no rate applies. */
  readonly allowance: Allowance | null;
  /** With an open breaker, only an operator's single replays pass, and a probe when one is due. */
  readonly breakerOpen: boolean;
  /** The earliest time for a single replay, and for any other job. */
  readonly replayAt: number;
  readonly jobAt: number;
}

export function admissionAt(flow: Flow, gate: Gate, now: number): Admission {
  // A breaker that has been turned off may have been left open.
  const breaker = flow.breaker ? gate.breaker : HEALTHY;
  const limit = slower(flow.rateLimit, rampLimit(breaker, now));
  // A turn that a slower limit set must not outlast that limit.
  const nextAllowedAt = limit && gate.nextAllowedAt <= now + 2 * limit.perMs ? gate.nextAllowedAt : now;
  const allowance = limit && allowanceAt(limit, nextAllowedAt, now);
  const replayAt = allowance?.count === 0 ? Math.ceil(nextAllowedAt) : 0;
  const breakerOpen = breaker.openedAt !== null;
  const probeAt = gate.probing ? Infinity : breaker.probeAt;
  return { allowance, breakerOpen, replayAt, jobAt: breakerOpen ? Math.max(replayAt, probeAt) : replayAt };
}

function slower(a: RateLimit | null, b: RateLimit | null): RateLimit | null {
  return a && b && b.max / b.perMs < a.max / a.perMs ? b : (a ?? b);
}
