import { ANY, type Condition, type JsonType } from '../dlq/condition.ts';
import { isPromising, LEAST_LEAD, separation } from './contingency.ts';
import { isId, isTimeOrOwnId } from './field-meaning.ts';
import { type Field, typeOf } from './fields.ts';
import type { RowSet, Sample } from './sample.ts';
import { bestThreshold } from './thresholds.ts';
import { changesSlowly, rowsBetweenRuns } from './time-dependence.ts';

/** A condition that might be a clue. */
export interface Candidate {
  readonly condition: Condition;
  readonly matches: RowSet;
  /** The rows that count as separate pieces of evidence, if not all do. It is worked out only when needed. */
  independentRows(): RowSet | undefined;
}

const LONGEST_VALUE = 200;
const MOST_KEYS_OF_FIELD = 10;
/** Neighbouring limits match nearly the same rows, so all the limits on one field count as this many tests. */
const TESTS_FOR_THRESHOLDS = 20;

/** In how many failures and successes a key occurs. */
interface Occurrences {
  failures: number;
  successes: number;
  lastRow: number;
}

type KeyOf = (value: unknown) => string | undefined;

/** Collects the conditions on each field that match more failures than successes. */
export class CandidateSearch {
  readonly found: Candidate[] = [];
  /** How many conditions were tried. The more there are, the stronger a clue must be. */
  tests = 0;
  readonly #sample: Sample;

  constructor(sample: Sample) {
    this.#sample = sample;
  }

  search(field: Field): void {
    this.#searchShapes(field);
    const shapes = this.found.length;
    this.#searchValues(field);
    if (field.values.some((value) => typeof value === 'number')) this.#searchThresholds(field);
    // This is asked last, because it is slow and few fields get this far.
    if (this.found.length > shapes && isTimeOrOwnId(field)) this.found.length = shapes;
  }

  #searchShapes(field: Field): void {
    const { path, missing, values } = field;
    if (missing.includes(1)) {
      const present = this.#rowsWhere(field, () => true);
      this.tests += 2;
      this.#offer({ path, operator: 'missing' }, missing, () => rowsBetweenRuns(this.#sample, [...missing]));
      this.#offer({ path, operator: 'present' }, present, () => rowsBetweenRuns(this.#sample, [...present]));
    }
    const firstType = typeOf(values[0]);
    if (values.every((value) => typeOf(value) === firstType)) return;
    for (const type of this.#leadingKeys(this.#countKeys(field, typeOf))) {
      const matches = this.#rowsWhere(field, (value) => typeOf(value) === type);
      this.#offer({ path, operator: ':', value: type as JsonType }, matches, () =>
        rowsBetweenRuns(this.#sample, [...matches]),
      );
    }
  }

  #searchValues(field: Field): void {
    const { path } = field;
    const offer = (operator: '=' | '!=' | '~', value: string, keyOf: KeyOf): void => {
      const matches = this.#rowsWhere(field, (one) => (keyOf(one) === value) === (operator !== '!='));
      this.#offer(
        { path, operator, value },
        matches,
        () =>
          this.#neighboursIfSlow(this.#highest(field, 1)) ??
          rowsBetweenRuns(this.#sample, this.#firstKeys(field, keyOf)),
      );
    };
    const texts = this.#countKeys(field, textOf);
    for (const text of this.#leadingKeys(texts)) offer('=', text, textOf);
    for (const [text, { failures, successes }] of field.path.includes(ANY) ? [] : texts) {
      // When nearly all successes have one value, any other value may be the reason.
      if (successes < 0.9 * this.#sample.successes || failures === this.#sample.failures) continue;
      this.tests++;
      offer('!=', text, textOf);
    }
    for (const domain of this.#leadingKeys(this.#countKeys(field, domainOf))) offer('~', domain, domainOf);
  }

  #searchThresholds(field: Field): void {
    const sample = this.#sample;
    this.tests += TESTS_FOR_THRESHOLDS;
    // A search for an upper limit on the negated numbers finds a lower limit.
    for (const sign of [1, -1]) {
      const highest = this.#highest(field, sign);
      const threshold = bestThreshold(sample, highest);
      if (!threshold || isId(field)) continue;
      const { limit, isInclusive } = threshold;
      const operator = `${sign > 0 ? '>' : '<'}${isInclusive ? '=' : ''}` as const;
      const matches = new Uint8Array(
        highest.map((number) => (number > limit || (isInclusive && number === limit) ? 1 : 0)),
      );
      this.#offer({ path: field.path, operator, value: String(sign * limit) }, matches, () =>
        this.#neighboursIfSlow(highest),
      );
    }
  }

  #offer(condition: Condition, matches: RowSet, independentRows: Candidate['independentRows']): void {
    if (isPromising(this.#sample.count(matches))) this.found.push({ condition, matches, independentRows });
  }

  /** The few keys that best separate the failures from the successes. */
  #leadingKeys(counts: ReadonlyMap<string, Occurrences>): string[] {
    const leading: { key: string; score: number }[] = [];
    for (const [key, { failures, successes }] of counts) {
      // A key that is too rare, or that every row has, could never pass, so it is no test.
      const total = failures + successes;
      if (total < Math.max(2, LEAST_LEAD * this.#sample.failures) || total === this.#sample.size) continue;
      this.tests++;
      const matched = this.#sample.withMatches(failures, successes);
      if (isPromising(matched)) leading.push({ key, score: separation(matched) });
    }
    return leading
      .sort((a, b) => b.score - a.score)
      .slice(0, MOST_KEYS_OF_FIELD)
      .map(({ key }) => key);
  }

  #countKeys({ rows, values }: Field, keyOf: KeyOf): Map<string, Occurrences> {
    const counts = new Map<string, Occurrences>();
    for (let index = 0; index < values.length; index++) {
      const key = keyOf(values[index]);
      if (key === undefined) continue;
      const row = rows[index] as number;
      let count = counts.get(key);
      if (!count) {
        count = { failures: 0, successes: 0, lastRow: -1 };
        counts.set(key, count);
      }
      if (count.lastRow === row) continue;
      count.lastRow = row;
      if (this.#sample.failed[row]) count.failures++;
      else count.successes++;
    }
    return counts;
  }

  #rowsWhere({ rows, values }: Field, holds: (value: unknown) => boolean): RowSet {
    const matches = new Uint8Array(this.#sample.size);
    for (let index = 0; index < values.length; index++) if (holds(values[index])) matches[rows[index] as number] = 1;
    return matches;
  }

  #firstKeys({ rows, values }: Field, keyOf: KeyOf): unknown[] {
    const keys: unknown[] = Array(this.#sample.size).fill(undefined);
    for (const [index, row] of rows.entries()) keys[row] ??= keyOf(values[index]);
    return keys;
  }

  /** Each row's highest number after multiplying by `sign`, or NaN if it has none. */
  #highest({ rows, values }: Field, sign: number): number[] {
    const highest: number[] = Array(this.#sample.size).fill(Number.NaN);
    for (let index = 0; index < values.length; index++) {
      const [value, row] = [values[index], rows[index] as number];
      if (typeof value === 'number' && !((highest[row] as number) >= sign * value)) highest[row] = sign * value;
    }
    return highest;
  }

  /** A number that changes slowly can be compared only between jobs of the same moment. */
  #neighboursIfSlow(numbers: readonly number[]): RowSet | undefined {
    return changesSlowly(this.#sample, numbers) ? this.#sample.neighbours() : undefined;
  }
}

/** The text that `=` compares. A number that parsing may have rounded has none. */
function textOf(value: unknown): string | undefined {
  if (typeof value === 'string') return value.length <= LONGEST_VALUE ? value : undefined;
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? String(value) : undefined;
  return typeof value === 'boolean' ? String(value) : undefined;
}

/** The domain of an email address, with its `@`, or the origin of a URL. */
function domainOf(value: unknown): string | undefined {
  if (typeof value !== 'string' || value.length > LONGEST_VALUE) return undefined;
  return /@[\w.-]+$|^https?:\/\/[^/]+\//.exec(value)?.[0];
}
