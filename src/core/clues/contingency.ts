/** How many failures and successes a condition matches, and how many there are of each. */
export interface Contingency {
  readonly failuresMatched: number;
  readonly failures: number;
  readonly successesMatched: number;
  readonly successes: number;
}

/** A clue's share of the failures must exceed its share of the successes by at least this much. */
export const LEAST_LEAD = 0.1;
/** A condition with less separation than this cannot pass the exact test at 1%. */
const LEAST_SEPARATION = 2.5;

const logFactorials = [0];

/** A quick test that every clue passes, and that rules out most other conditions. */
export function isPromising(counts: Contingency): boolean {
  const lead = counts.failuresMatched / counts.failures - counts.successesMatched / counts.successes;
  return lead >= LEAST_LEAD && separation(counts) >= LEAST_SEPARATION;
}

/** How well the condition separates the two groups: the log-likelihood ratio, which is half of the G statistic. */
export function separation({ failuresMatched, failures, successesMatched, successes }: Contingency): number {
  return (
    logLikelihood(failuresMatched, failures) +
    logLikelihood(successesMatched, successes) -
    logLikelihood(failuresMatched + successesMatched, failures + successes)
  );
}

/** The chance of so many matches among the failures, or more, if the groups did not differ: Fisher's exact test. */
export function chanceOf({ failuresMatched, failures, successesMatched, successes }: Contingency): number {
  const matched = failuresMatched + successesMatched;
  const allWays = logChoose(failures + successes, matched);
  let chance = 0;
  for (let count = failuresMatched; count <= Math.min(failures, matched); count++)
    chance += Math.exp(logChoose(failures, count) + logChoose(successes, matched - count) - allWays);
  return chance;
}

function logLikelihood(matched: number, total: number): number {
  if (matched === 0 || matched === total) return 0;
  return matched * Math.log(matched / total) + (total - matched) * Math.log(1 - matched / total);
}

function logChoose(total: number, chosen: number): number {
  return logFactorial(total) - logFactorial(chosen) - logFactorial(total - chosen);
}

function logFactorial(number: number): number {
  for (let next = logFactorials.length; next <= number; next++)
    logFactorials.push((logFactorials[next - 1] as number) + Math.log(next));
  return logFactorials[number] as number;
}
