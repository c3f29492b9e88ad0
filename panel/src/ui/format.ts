const PERCENT = new Intl.NumberFormat('en', {
  style: 'percent',
  maximumFractionDigits: 1,
  maximumSignificantDigits: 2,
  roundingPriority: 'morePrecision',
});
const LIST = new Intl.ListFormat('en-GB');
const EXACT_TIME = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'long' });

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** Formats a list as "a, b and c". */
export function formatList(items: readonly string[]): string {
  return LIST.format(items);
}

/** Formats a share from 0 to 1 as a percentage. Only exactly 0 is shown as 0%, and only exactly 1 as 100%. */
export function formatPercent(share: number): string {
  return PERCENT.format(share < 1 ? Math.min(share, 0.999) : share);
}

/** Formats a duration with at most `parts` units, such as "250ms", "1.5s" or "4m 10s". */
export function formatDuration(ms: number, parts: 1 | 2 = 2): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 10_000 && parts === 2) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.floor(ms / 1000);
  const first = UNITS.findIndex(([, size]) => seconds >= size);
  return UNITS.map(([unit, size], index) => [Math.floor((seconds % (UNITS[index - 1]?.[1] ?? Infinity)) / size), unit])
    .slice(first, first + parts)
    .filter(([amount]) => amount !== 0)
    .map((part) => part.join(''))
    .join(' ');
}

/**
 * Formats a time to the second, in the browser's time zone and with the zone's name. Text that is not a valid time is
 * returned unchanged.
 */
export function formatTime(time: string | number): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? String(time) : EXACT_TIME.format(date);
}

/** Turns a name such as "replay_matching" into "Replay matching". */
export function sentenceCase(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');
}
