import { SCHEDULE_WAITS } from '../../../../src/core/jobs/retry-policy.ts';
import { describeChannels } from '../../../../src/core/schedules/schedule-channels.ts';
import { counted } from '../../../../src/core/text/counted.ts';
import { isBlank } from '../../../../src/core/text/is-blank.ts';
import type { Item } from '../../api/endpoints.ts';
import { formatDuration, formatTime } from '../../ui/format.ts';
import { retryInWords } from '../queues/policy-words.ts';

export type Schedule = Item<'GET /admin/schedules'>;

export const SOURCES: Record<Schedule['source'], string> = {
  file: 'reprise.yaml',
  code: 'code',
  api: 'the panel or the API',
};

/** Describes the waits between retries, and how long they delay the failure alert. */
export function retriesInWords(retries: number): string {
  const policy = retryInWords({ waits: [...SCHEDULE_WAITS], max_retries: retries, ttl_ms: null });
  if (retries === 0) return `${policy}. The failure alert goes out at once.`;
  const delay = SCHEDULE_WAITS.slice(0, retries).reduce((sum, wait) => sum + wait, 0);
  return `${policy}. That delays the failure alert by about ${formatDuration(delay)}, plus the time that the attempts take.`;
}

/**
 * Says why a schedule is suspended. A successful manual run resets the count of failures but does not end the
 * suspension, so the count may be below the limit.
 */
export function whySuspended({ failures, suspend_after }: Schedule): string {
  if (failures === 0) return 'Too many runs in a row failed, though one has succeeded since';
  if (failures < suspend_after) return 'Too many runs in a row failed';
  return failures === 1 ? 'Its latest run failed' : `${counted(failures, 'run')} in a row failed`;
}

export function channelsInWords({ notify, removed_channels }: Schedule): string {
  const words = describeChannels(notify, removed_channels);
  // The first letter is capitalised, unless the text starts with a channel's name.
  const startsWithName = notify?.some((name) => !removed_channels.includes(name));
  return startsWithName ? words : words.replace(/^./, (first) => first.toUpperCase());
}

/**
 * Puts quotes around a name of only spaces, so that its link can be clicked. A declared or older schedule may have such
 * a name.
 */
export function visibleName(name: string): string {
  return isBlank(name) ? `"${name}"` : name;
}

/** Formats a tick in the schedule's time zone. */
export function formatTick(time: string, timeZone: string): string {
  const date = new Date(time);
  try {
    return date.toLocaleString('en-GB', {
      ...{ weekday: 'short', day: 'numeric', month: 'short', year: 'numeric', hour: '2-digit', minute: '2-digit' },
      second: date.getSeconds() === 0 ? undefined : '2-digit',
      timeZoneName: 'short',
      timeZone,
    });
  } catch {
    // The server may know a zone that this browser does not.
    return formatTime(time);
  }
}
