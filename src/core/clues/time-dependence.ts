import type { RowSet, Sample } from './sample.ts';

// In an outage, the failures come from one period and the successes from another. Whatever changes slowly then differs
// between them: a counter, a batch's name, the tenant that happens to be busy. These functions recognise such fields
// by how they behave inside each group, where the outage cannot be the reason.

const RUNS_APART = 5;
const FEWEST_NUMBERS = 8;
const ENOUGH_NUMBERS = 30;

/**
 * If jobs that follow one another have the same key much more often than by chance, gives the rows that are separate
 * pieces of evidence: some that are several runs apart, and the neighbours of the other group.
 */
export function rowsBetweenRuns(sample: Sample, keys: readonly unknown[]): RowSet | undefined {
  let [rows, changes, expected] = [0, 0, 0];
  for (const group of byGroup(sample, keys)) {
    const counts = new Map<unknown, number>();
    for (const [index, key] of group.entries()) {
      counts.set(key, (counts.get(key) ?? 0) + 1);
      if (index > 0 && key !== group[index - 1]) changes++;
    }
    for (const count of counts.values()) expected += (count * (group.length - count)) / group.length;
    if (counts.size > 1) rows += group.length;
  }
  if (expected - changes <= Math.max(0.2 * expected, 2 * Math.sqrt(expected))) return undefined;
  const distance = Math.ceil((RUNS_APART * rows) / changes);
  return sample.neighbours().map((isNeighbour, row) => (isNeighbour || row % distance === 0 ? 1 : 0));
}

/** Whether a number changes little from one job to the next, as a counter does. Rows without a number hold NaN. */
export function changesSlowly(sample: Sample, numbers: readonly number[]): boolean {
  const groups = byGroup(sample, numbers).map((group) => group.filter((number) => !Number.isNaN(number)));
  const [failures = [], successes = []] = groups;
  // Over a short period, noise can hide a slow change, so it is enough that one group shows it.
  // A short list can look smooth by chance, so it is judged only if there is no longer one.
  const varying = groups.filter(varies);
  const long = varying.filter((group) => group.length >= ENOUGH_NUMBERS);
  return (long.length > 0 ? long : varying).some(isSmooth) && !jumpsAway(failures, successes);
}

function varies(numbers: readonly number[]): boolean {
  return numbers.length >= FEWEST_NUMBERS && numbers.some((number) => number !== numbers[0]);
}

/** Whether neighbours have similar ranks. */
function isSmooth(numbers: readonly number[]): boolean {
  const sorted = numbers.toSorted((a, b) => a - b);
  const rankOf = new Map(sorted.map((number, rank) => [number, rank]));
  const ranks = numbers.map((number) => rankOf.get(number) as number);
  const mean = ranks.reduce((sum, rank) => sum + rank, 0) / ranks.length;
  let [together, spread] = [0, 0];
  for (const [index, rank] of ranks.entries()) {
    together += (rank - mean) * ((ranks[index - 1] ?? mean) - mean);
    spread += (rank - mean) ** 2;
  }
  return together / spread > Math.min(0.5, 0.1 + 2.5 / Math.sqrt(ranks.length));
}

/** Whether the failures lie far from the successes, and the two do not look like stretches of one counter. */
function jumpsAway(failures: readonly number[], successes: readonly number[]): boolean {
  const [low, high] = [Math.min(...successes), Math.max(...successes)];
  const middle = (low + high) / 2;
  const crossings = successes.filter((number, index) => number > middle !== (successes[index - 1] ?? number) > middle);
  const isIrregular =
    crossings.length >= 3 || (failures.length >= ENOUGH_NUMBERS && varies(failures) && !isSmooth(failures));
  return isIrregular && failures.every((number) => Math.abs(number - middle) > 2 * (high - low));
}

function byGroup<Item>({ failed }: Sample, items: readonly Item[]): Item[][] {
  return [1, 0].map((group) => items.filter((_, row) => failed[row] === group));
}
