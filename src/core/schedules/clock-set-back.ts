import { nextTick } from './cron.ts';
import type { ScheduleState } from './schedule-state.ts';

/** A step back of up to this much is small for every schedule. */
const SMALL_STEP_MS = 3_600_000;

/** What is known after the clock has been set back. */
export interface ClockStep {
  readonly now: number;
  /** How far back the clock went, at least. */
  readonly backMs: number;
  /** Whether a run may already have been made for a tick that is now in the future. */
  readonly ranEarly: boolean;
}

/**
 * A schedule's next tick after the clock has been set back. After a small step the schedule keeps its next tick, so
 * that no tick runs twice. After a large step it follows the new time, because waiting would stop it for too long.
 * A step is small if it is at most an hour, or at most half of the time between two ticks.
 */
export function nextTickAfterStep(schedule: ScheduleState, { now, backMs, ranEarly }: ClockStep): number | null {
  const { nextAt } = schedule;
  const first = nextTick(schedule, now);
  if (nextAt === null || first === null || nextAt <= first) return nextAt;
  const smallMs = Math.max(SMALL_STEP_MS, ((nextTick(schedule, first) ?? first) - first) / 2);
  const isSmall = backMs <= smallMs && nextAt <= (nextTick(schedule, now + smallMs) ?? nextAt);
  return ranEarly && isSmall ? nextAt : first;
}
