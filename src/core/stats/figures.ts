/** Counts that can be added together, by name. Durations are a histogram under the names `d0`, `d1` and so on. */
export type Figures = Record<string, number>;

/** Each bucket of the histogram ends 19% above the one before, so a percentile is right to within about 9%. */
const BUCKETS_PER_DOUBLING = 4;

const BUCKET_NAMES = Array.from({ length: 200 }, (_, bucket) => `d${bucket}`);

/** The name under which steps are counted once their queue has too many. */
export const OTHER_STEPS = '(other steps)';

export function bump(figures: Figures, name: string, by = 1): void {
  figures[name] = (figures[name] ?? 0) + by;
}

export function addFigures(into: Figures, more: Figures): Figures {
  for (const name in more) bump(into, name, more[name]);
  return into;
}

export function recordDuration(figures: Figures, ms: number): void {
  bump(figures, BUCKET_NAMES[ms <= 0 ? 0 : 1 + Math.ceil(Math.log2(ms) * BUCKETS_PER_DOUBLING)] ?? 'd199');
  if (ms > 0) bump(figures, 'ms', ms);
}

/** How many of the durations were at most `ms`, which must be a power of two. */
export function durationsUpTo(figures: Figures, ms: number): number {
  return BUCKET_NAMES.slice(0, 2 + Math.log2(ms) * BUCKETS_PER_DOUBLING).reduce(
    (sum, name) => sum + (figures[name] ?? 0),
    0,
  );
}

/** The duration that `share` of them did not exceed, or null if there are none. */
export function percentile(figures: Figures, share: number): number | null {
  let left = Math.ceil(durationsUpTo(figures, Infinity) * share);
  if (left === 0) return null;
  const bucket = BUCKET_NAMES.findIndex((name) => {
    left -= figures[name] ?? 0;
    return left <= 0;
  });
  return bucket === 0 ? 0 : Math.round(2 ** ((bucket - 1.5) / BUCKETS_PER_DOUBLING));
}
