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

/** "a, b and c". */
export function formatList(items: readonly string[]): string {
  return LIST.format(items);
}

/** A share from 0 to 1. Only none reads 0%, and only all reads 100%. */
export function formatPercent(share: number): string {
  return PERCENT.format(share < 1 ? Math.min(share, 0.999) : share);
}

/** "250ms", "1.5s", "4m 10s": at most `parts` units. */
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

/** To the second, in the browser's time zone, which it names. Text that is no time is given back. */
export function formatTime(time: string | number): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? String(time) : EXACT_TIME.format(date);
}

/** "replay_matching" as "Replay matching". */
export function sentenceCase(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');
}
