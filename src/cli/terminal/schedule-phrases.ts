import type { Schedule, ScheduleRun } from '../../core/schedules/schedule-view.ts';
import { counted } from '../../core/text/counted.ts';
import type { Wire } from '../../http/wire.ts';

/** Where a schedule or a channel is set. */
export const SOURCES: Record<Schedule['source'], string> = { file: 'reprise.yaml', code: 'code', api: 'the API' };

/** A cron in words, with its zone. */
export function whenText({ description, timezone }: Pick<Schedule, 'description' | 'timezone'>): string {
  return `${description} (${timezone})`;
}

/**
 * Why a schedule is suspended. A successful manual run resets `failures` but does not lift the suspension, so the count
 * is not always known.
 */
export function suspensionText({ failures, suspend_after }: Wire<Schedule>): string {
  return failures > 0 && failures >= suspend_after
    ? `after ${counted(failures, 'failed run')} in a row`
    : 'after too many failed runs in a row';
}

/** A run's status, or the number of ticks that were skipped. */
export function runText({ status, skipped }: Wire<ScheduleRun>): string {
  return status === 'skipped' ? `skipped ${counted(skipped, 'tick')}` : status;
}
