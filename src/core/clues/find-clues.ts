import type { Clue, Clues } from '../dlq/clue-view.ts';
import { type Condition, formatCondition } from '../dlq/condition.ts';
import { conditionMatcher } from '../dlq/match-condition.ts';
import { LIMITS } from '../limits.ts';
import { counted } from '../text/counted.ts';
import { type Candidate, CandidateSearch } from './candidates.ts';
import { type Contingency, chanceOf, LEAST_LEAD, separation } from './contingency.ts';
import { isNamedIn } from './field-meaning.ts';
import { fieldsOf } from './fields.ts';
import { type RowSet, Sample, type SampledJob } from './sample.ts';

const MOST_CLUES = 5;
/** After so many values the search pauses, so that the process can go on running jobs. */
const VALUES_AT_ONCE = 50_000;
/** The chance of any clue when the payloads do not matter. It is divided among all the conditions that were tried. */
const FALSE_ALARM_RATE = 0.01;
/** The clues together must match this share of the failures. In different periods, the first must do so alone. */
const LEAST_EXPLAINED = { concurrent: 0.3, inDifferentPeriods: 0.8 };
/** With fewer jobs than this in a group, finding nothing says little. */
const ENOUGH_JOBS = 10;
/** Failures and successes are from the same period if this many failures are next to a success. */
const LEAST_NEIGHBOURS = 8;

/** Where conditions match the same jobs, the one that says the most comes first. */
const PREFERENCE: readonly Condition['operator'][] = [':', '=', 'missing', '>', '>=', '<', '<=', 'present', '~', '!='];
/** What a field's score gains when the error names it. It decides only between conditions that are about as good. */
const NAMED_BONUS = 4;

/** Finds what the failures' payloads share and the successes' lack. `errorText` is what the failures said. */
export async function findClues(
  failures: readonly SampledJob[],
  successes: readonly SampledJob[],
  errorText: string,
): Promise<Clues> {
  const sample = new Sample(failures, successes);
  const items =
    failures.length > 0 && successes.length > 0 ? cluesIn(sample, await searchFields(sample), errorText) : [];
  const sampled = { failures: failures.length, successes: successes.length };
  return { items, sampled, ...conclude(items, sampled) };
}

async function searchFields(sample: Sample): Promise<CandidateSearch> {
  const search = new CandidateSearch(sample);
  let values = 0;
  for (const field of fieldsOf(sample)) {
    search.search(field);
    values += field.values.length + sample.size;
    if (values < VALUES_AT_ONCE) continue;
    values = 0;
    await new Promise((resolve) => setTimeout(resolve));
  }
  return search;
}

function cluesIn(sample: Sample, search: CandidateSearch, errorText: string): Clue[] {
  const isConcurrent = sample.count(sample.neighbours()).failuresMatched >= LEAST_NEIGHBOURS;
  const isConvincing = (matches: RowSet, among?: RowSet): boolean => {
    const counts = sample.count(matches, among);
    return isLarge(counts, isConcurrent) && chanceOf(counts) * search.tests <= FALSE_ALARM_RATE;
  };
  const ranked = rank(
    sample,
    search.found.filter(({ matches }) => isConvincing(matches)),
    errorText,
  );

  // A further clue must explain failures that the earlier ones do not, or rule out successes that they match. A field
  // that only goes along with an earlier clue, as a country does with its currency, does neither.
  const chosen: Condition[] = [];
  let explained: RowSet = new Uint8Array(sample.size);
  let unexplained: RowSet = explained.map(() => 1);
  for (const { condition, matches, independentRows } of ranked) {
    if (chosen.length === MOST_CLUES) break;
    const explainsMore =
      sample.count(matches, unexplained).failuresMatched >= LEAST_LEAD * sample.failures &&
      isConvincing(matches, unexplained);
    if (!explainsMore && !(isNearlyAll(sample.count(matches, explained)) && isConvincing(matches, explained))) continue;
    // Values that replace others at some moment, as the names of servers do in a deployment, together match a whole outage.
    if (!isConcurrent && chosen.length === 0 && !explainsEnough(sample, matches, false)) continue;
    if (formatCondition(condition).length > LIMITS.conditionLength) continue;
    const independent = independentRows();
    if (independent && chanceOf(sample.count(matches, independent)) * search.tests > FALSE_ALARM_RATE) continue;
    chosen.push(condition);
    explained = explained.map((already, row) =>
      explainsMore ? already | (matches[row] as number) : already & (matches[row] as number),
    );
    unexplained = explained.map((is) => 1 - is);
  }
  if (!explainsEnough(sample, explained, isConcurrent)) return [];

  return chosen.flatMap((condition) => {
    // The shares are counted by the filter's own code, so they are what the filter would find in these payloads.
    const isMatch = conditionMatcher(condition);
    const matches = Uint8Array.from(sample.payloads, (payload) => (isMatch(payload) ? 1 : 0));
    return isConvincing(matches) ? [{ where: formatCondition(condition), ...sharesOf(sample.count(matches)) }] : [];
  });
}

function rank(sample: Sample, candidates: readonly Candidate[], errorText: string): Candidate[] {
  const scored = candidates.map((candidate) => {
    const { path, operator } = candidate.condition;
    // A limit was fitted to this sample, so it looks a little better than it is.
    const fitting = /[<>]/.test(operator) ? 2 : 0;
    const score =
      separation(sample.count(candidate.matches)) - fitting + (isNamedIn(errorText, path) ? NAMED_BONUS : 0);
    return { candidate, score, preference: PREFERENCE.indexOf(operator), depth: path.length };
  });
  scored.sort((a, b) => b.score - a.score || a.preference - b.preference || a.depth - b.depth);
  return scored.map(({ candidate }) => candidate);
}

/**
 * Whether the difference is large enough to act on. The mix of traffic changes through a day, so more is asked when the
 * two groups are from different periods.
 */
function isLarge(counts: Contingency, isConcurrent: boolean): boolean {
  const { shareOfFailures, shareOfSuccesses } = sharesOf(counts);
  const leastRatio = (isConcurrent ? 2 : 5) * (isNearlyAll(counts) ? 1 : 2);
  return shareOfFailures >= leastRatio * shareOfSuccesses && shareOfFailures - shareOfSuccesses >= LEAST_LEAD;
}

/** Values that come and go with time match only some of an outage's failures, and also the successes beside those. */
function explainsEnough(sample: Sample, explained: RowSet, isConcurrent: boolean): boolean {
  const { shareOfFailures } = sharesOf(sample.count(explained));
  if (!isConcurrent) return shareOfFailures >= LEAST_EXPLAINED.inDifferentPeriods;
  return shareOfFailures >= LEAST_EXPLAINED.concurrent && isLarge(sample.count(explained, sample.neighbours()), true);
}

function isNearlyAll({ failuresMatched, failures }: Contingency): boolean {
  return failuresMatched >= 0.9 * failures;
}

function sharesOf(counts: Contingency): Omit<Clue, 'where'> {
  return {
    shareOfFailures: counts.failuresMatched / counts.failures,
    shareOfSuccesses: counts.successesMatched / counts.successes,
  };
}

function conclude(
  items: readonly Clue[],
  { failures, successes }: Clues['sampled'],
): Pick<Clues, 'verdict' | 'summary'> {
  const compared = `Compared ${counted(failures, 'failure')} with ${counted(successes, 'success', 'successes')}`;
  if (items.length > 0) return { verdict: 'found', summary: `${compared}.` };
  if (failures === 0)
    return { verdict: 'too_few_failures', summary: 'This cause has no unresolved entries to compare.' };
  if (successes === 0) {
    const summary = 'The queue has no successes to compare with. None has succeeded, or their retention has passed.';
    return { verdict: 'too_few_successes', summary };
  }
  if (Math.min(failures, successes) < ENOUGH_JOBS) {
    const verdict = failures < successes ? 'too_few_failures' : 'too_few_successes';
    return { verdict, summary: `${compared}, which is too few to say whether the payloads differ.` };
  }
  const summary = `${compared}. Nothing separates them, so the payloads are probably not the problem.`;
  return { verdict: 'no_difference', summary };
}
