import { formatId } from '../core/id.ts';
import { nextTick, type Recurrence, ticksFrom } from '../core/schedules/cron.ts';
import type { ScheduleState } from '../core/schedules/schedule-state.ts';
import type { CronPreview, Schedule } from '../core/schedules/schedule-view.ts';
import { readRecentRuns } from '../store/queries/schedules/runs.ts';
import type { Store } from '../store/store.ts';

const NEXT_RUNS = 3;

export async function describeSchedules(store: Store, schedules: readonly ScheduleState[]): Promise<Schedule[]> {
  const recent = await readRecentRuns(
    store,
    schedules.map(({ name }) => name),
  );
  const channels = schedules.some(({ notify }) => notify?.length) ? await store.channels.list() : [];
  return Promise.all(
    schedules.map(async (schedule) => {
      const { name, status, source, queue, cron, timezone, retries, suspendAfter, notify, failures } = schedule;
      const preview = await previewFrom(schedule, schedule.nextAt);
      return {
        ...{ name, status, source, queue, cron, timezone, retries, suspendAfter, notify, failures },
        removedChannels: notify?.filter((chosen) => !channels.some((channel) => channel.name === chosen)) ?? [],
        ...preview,
        nextRunAt: preview.nextRuns[0] ?? null,
        unfinishedJobId: schedule.unfinishedQueue === null ? null : formatId('job', schedule.currentJobId ?? 0),
        unfinishedQueue: schedule.unfinishedQueue,
        recentRuns: recent.get(name) ?? [],
      };
    }),
  );
}

export function previewCron(recurrence: Recurrence, now: number): Promise<CronPreview> {
  return previewFrom(recurrence, nextTick(recurrence, now));
}

async function previewFrom(recurrence: Recurrence, first: number | null): Promise<CronPreview> {
  const { default: cronstrue } = await import('cronstrue');
  let description = recurrence.cron;
  try {
    description = cronstrue.toString(description, { use24HourTimeFormat: true, verbose: false });
  } catch {
    // cronstrue understands fewer forms than the scheduler does. For the others, the cron expression itself is the
    // description.
  }
  return { description, nextRuns: ticksFrom(recurrence, first, NEXT_RUNS) };
}
