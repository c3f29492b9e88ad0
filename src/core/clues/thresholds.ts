import { isPromising, separation } from './contingency.ts';
import type { Sample } from './sample.ts';

/** A limit, and whether the failures lie beyond it or may also equal it. */
export interface Threshold {
  readonly limit: number;
  readonly isInclusive: boolean;
}

/**
 * The limit above which the failures are best separated from the successes. Null if no limit with numbers on both its
 * sides matches a much larger share of the failures. Rows without a number hold NaN.
 */
export function bestThreshold(sample: Sample, numbers: readonly number[]): Threshold | null {
  const failures = sortedNumbers(sample, numbers, 1);
  const successes = sortedNumbers(sample, numbers, 0);
  let best: { score: number; below: number; above: number } | null = null;
  let [failuresLeft, successesLeft] = [failures.length, successes.length];
  const highestLeft = (): number =>
    Math.max(failures[failuresLeft - 1] ?? -Infinity, successes[successesLeft - 1] ?? -Infinity);
  while (failuresLeft > 0 && successesLeft > 0) {
    const above = highestLeft();
    while (failures[failuresLeft - 1] === above) failuresLeft--;
    while (successes[successesLeft - 1] === above) successesLeft--;
    const counts = sample.withMatches(failures.length - failuresLeft, successes.length - successesLeft);
    if (successesLeft === 0 || !isPromising(counts)) continue;
    const score = separation(counts);
    if (!best || score > best.score) best = { score, below: highestLeft(), above };
  }
  if (!best) return null;
  const limit = roundestBetween(best.below, best.above);
  return { limit, isInclusive: limit === best.above };
}

function sortedNumbers({ failed }: Sample, numbers: readonly number[], group: number): number[] {
  return numbers.filter((number, row) => failed[row] === group && Number.isFinite(number)).sort((a, b) => a - b);
}

/** The number with the fewest significant digits from `low` to `high`. A receiver's limit is usually a round number. */
function roundestBetween(low: number, high: number): number {
  if (low <= 0 && high >= 0) return 0;
  for (let power = Math.floor(Math.log10(Math.max(-low, high))); power > -300; power--) {
    const times = (multiple: number): number => Number((multiple * 10 ** power).toPrecision(15));
    // Of several, take the one nearest to the failures, which usually lie closer together at the limit.
    const multiple = Math.floor(high / 10 ** power);
    const found = [times(multiple + 1), times(multiple)].find((number) => number >= low && number <= high);
    if (found !== undefined) return found;
  }
  return high;
}
