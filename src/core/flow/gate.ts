import type { QueueDefinition } from '../queues/queue-definition.ts';
import { type Breaker, HEALTHY, rampLimit } from './breaker.ts';
import { type Allowance, allowanceAt, type RateLimit } from './rate-limit.ts';

/** The state of a rate limit and a breaker, which every process shares through the database. */
export interface GateState {
  /** When the rate limit next lets an attempt start. */
  readonly nextAllowedAt: number;
  readonly breaker: Breaker;
  /** Whether the latest probe still holds its lease. */
  readonly probing: boolean;
}

/** A queue's rate limit and breaker. */
export interface Gate extends GateState {
  readonly version: number;
}

type Flow = Pick<QueueDefinition, 'rateLimit' | 'breaker'>;

/** Which jobs a queue's rate limit and breaker allow to start at one moment. */
export interface Admission {
  /** Null when no rate applies. */
  readonly allowance: Allowance | null;
  /** With an open breaker, only an operator's single replays pass, and a probe when one is due. */
  readonly breakerOpen: boolean;
  /** `replayAt` is the earliest time at which a single replay may start. `jobAt` is the same for any other job. */
  readonly replayAt: number;
  readonly jobAt: number;
}

export function admissionAt(flow: Flow, gate: GateState, now: number): Admission {
  // The stored state may still be open after the `breaker` option has been turned off, and is then ignored.
  const breaker = flow.breaker ? gate.breaker : HEALTHY;
  const limit = slower(flow.rateLimit, rampLimit(breaker, now));
  // A time that is too far ahead for the current limit was set by an earlier, slower limit, so it is ignored.
  const nextAllowedAt = limit && gate.nextAllowedAt <= now + 2 * limit.perMs ? gate.nextAllowedAt : now;
  const allowance = limit && allowanceAt(limit, nextAllowedAt, now);
  const replayAt = allowance?.count === 0 ? Math.ceil(nextAllowedAt) : 0;
  const breakerOpen = breaker.openedAt !== null;
  const probeAt = gate.probing ? Infinity : breaker.probeAt;
  return { allowance, breakerOpen, replayAt, jobAt: breakerOpen ? Math.max(replayAt, probeAt) : replayAt };
}

/** Whether the number of a queue's running jobs is limited across processes, in all or for each group. */
export function limitsRunning({ globalConcurrency, groups }: QueueDefinition): boolean {
  return Boolean(globalConcurrency ?? groups?.concurrency);
}

function slower(a: RateLimit | null, b: RateLimit | null): RateLimit | null {
  return a && b && b.max / b.perMs < a.max / a.perMs ? b : (a ?? b);
}
