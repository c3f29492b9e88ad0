import { LRUCache } from 'lru-cache';

// A wall time is what a zone's clocks show, written as if it were UTC.

const DAY_MS = 86_400_000;

const formats = new LRUCache<string, Intl.DateTimeFormat>({
  max: 500,
  memoMethod: (timeZone) => new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }),
});

export function isTimeZone(name: string): boolean {
  try {
    return Boolean(formats.memo(name));
  } catch {
    return false;
  }
}

export function wallTimeOf(instant: number, timezone: string): number {
  const [, sign, hours = 0, minutes = 0] = /GMT(\D)(\d+):(\d+)/.exec(formats.memo(timezone).format(instant)) ?? [];
  return instant + (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** When the clocks first reach a wall time. For one that they skip, that is the end of the gap. */
export function firstInstantOf(wall: number, timezone: string): number {
  const candidates = [wall - DAY_MS, wall + DAY_MS].map((near) => wall - (wallTimeOf(near, timezone) - near));
  let instant = Math.min(...candidates);
  if (wallTimeOf(instant, timezone) === wall) return instant;
  instant = Math.max(...candidates);
  if (wallTimeOf(instant, timezone) === wall) return instant;
  instant -= instant % 60_000;
  while (wallTimeOf(instant - 60_000, timezone) > wall) instant -= 60_000;
  return instant;
}
