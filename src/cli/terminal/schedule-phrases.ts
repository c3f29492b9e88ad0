import type { Schedule, ScheduleRun } from '../../core/schedules/schedule-view.ts';
import { counted } from '../../core/text/counted.ts';
import type { Wire } from '../../http/wire.ts';

/** Where a schedule or a channel is set. */
export const SOURCES: Record<Schedule['source'], string> = { file: 'reprise.yaml', code: 'code', api: 'the API' };

/** A cron in words, with its zone. */
export function whenText({ description, timezone }: Pick<Schedule, 'description' | 'timezone'>): string {
  return `${description} (${timezone})`;
}

/** Why a schedule is suspended. A run that succeeds by hand clears the count, but not the suspension. */
export function suspensionText({ failures, suspend_after }: Wire<Schedule>): string {
  return failures > 0 && failures >= suspend_after
    ? `after ${counted(failures, 'failed run')} in a row`
    : 'after too many failed runs in a row';
}

/** How a run stands. */
export function runText({ status, skipped }: Wire<ScheduleRun>): string {
  return status === 'skipped' ? `skipped ${counted(skipped, 'tick')}` : status;
}
