import { nextTickAfterStep } from '../../core/schedules/clock-set-back.ts';
import {
  moveTicksStatement,
  moveWaitingRunsStatement,
  readSchedulesThatRanEarly,
  resetTimeStatement,
} from '../../store/queries/schedules/schedule-clock.ts';
import { readSchedulesDueAfter } from '../../store/queries/schedules/schedules.ts';
import { unlessConflict } from '../../store/retry-on-conflict.ts';
import type { Store } from '../../store/store.ts';

/**
 * Corrects the schedules after the clock has been set back from the `recorded` time. With no recorded time, the clock
 * may have been set back by any amount, and only a schedule's next tick can show it.
 */
export async function correctSchedules(store: Store, recorded: number | null): Promise<void> {
  const now = store.now();
  const backMs = Math.max(0, (recorded ?? now) - now);
  const [schedules, ranEarly] = await Promise.all([
    readSchedulesDueAfter(store, now),
    readSchedulesThatRanEarly(store, now),
  ]);
  const moved = schedules.flatMap((schedule) => {
    const nextAt = nextTickAfterStep(schedule, { now, backMs, ranEarly: ranEarly.has(schedule.name) });
    return nextAt === schedule.nextAt ? [] : [{ ...schedule, nextAt }];
  });
  // The write that ends a run locks the job's row before the schedule's row. The same order here avoids a deadlock.
  await unlessConflict(
    store.write([moveWaitingRunsStatement(now, backMs), moveTicksStatement(moved), resetTimeStatement(recorded, now)]),
  );
}
