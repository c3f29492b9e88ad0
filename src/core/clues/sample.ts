import type { Contingency } from './contingency.ts';

/** A job that was chosen for the comparison. */
export interface SampledJob {
  readonly id: number;
  readonly createdAt: number;
  readonly payload: string;
}

/** For each row of a sample, 1 if it is in the set and 0 if not. */
export type RowSet = Uint8Array;

/** Failures and successes together, in the order in which they were added. A job's position is its row. */
export class Sample {
  readonly payloads: readonly string[];
  readonly failed: RowSet;
  readonly failures: number;
  readonly successes: number;

  constructor(failures: readonly SampledJob[], successes: readonly SampledJob[]) {
    const failedJobs = new Set(failures);
    const jobs = [...failures, ...successes].sort((a, b) => a.createdAt - b.createdAt || a.id - b.id);
    this.payloads = jobs.map(({ payload }) => payload);
    this.failed = Uint8Array.from(jobs, (job) => (failedJobs.has(job) ? 1 : 0));
    this.failures = failures.length;
    this.successes = successes.length;
  }

  get size(): number {
    return this.payloads.length;
  }

  /** Counts the matches in each group. With `among`, only those rows are counted. */
  count(matches: RowSet, among?: RowSet): Contingency {
    const counts = { failuresMatched: 0, failures: 0, successesMatched: 0, successes: 0 };
    for (let row = 0; row < matches.length; row++) {
      if (among?.[row] === 0) continue;
      if (this.failed[row]) {
        counts.failures++;
        if (matches[row]) counts.failuresMatched++;
      } else {
        counts.successes++;
        if (matches[row]) counts.successesMatched++;
      }
    }
    return counts;
  }

  /** The counts for a condition that matches so many of each group. */
  withMatches(failuresMatched: number, successesMatched: number): Contingency {
    return { failuresMatched, failures: this.failures, successesMatched, successes: this.successes };
  }

  /** The rows on both sides of each place where a failure and a success follow one another. Time differs least there. */
  neighbours(): RowSet {
    const { failed } = this;
    return failed.map((own, row) => ((failed[row - 1] ?? own) !== own || (failed[row + 1] ?? own) !== own ? 1 : 0));
  }
}
