import { median } from './median.ts';

/** Milliseconds, by what was timed. */
export type Timings = Record<string, number>;

/** The milliseconds that `action` takes. */
export async function time(action: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await action();
  return performance.now() - startedAt;
}

/** The median of what `measure` gives, after a first call that only warms up. */
export async function medianOf(runs: number, measure: (run: number) => Promise<number>): Promise<number> {
  const figures: number[] = [];
  for (let run = 0; run <= runs; run++) figures.push(await measure(run));
  return median(figures.slice(1));
}
