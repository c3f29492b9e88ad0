import { check, type Findings } from './check/check.ts';
import { driveRun, type Size, type Timings } from './drive-run.ts';
import { type RunOptions, withRun } from './with-run.ts';

export type ChaosOptions = Size & RunOptions;

export interface Report extends Findings {
  readonly description: string;
  /** Null if the run did not come to its end. */
  readonly timings: Timings | null;
  readonly checkMs: number;
  /** The folder of the ledgers and logs, which is kept only if something is wrong. */
  readonly keptIn: string | null;
}

/** Makes a database, puts it through a run, checks it and cleans up. */
export function runChaos(options: ChaosOptions): Promise<Report> {
  return withRun(options, async (run, store, { attempt, keep }) => {
    const timings = await attempt(driveRun(run, store, options));
    const checkFrom = Date.now();
    const findings = await check(store.query, run.ledgers, options.signal);
    const keptIn = findings.violations.length > 0 ? keep('violations.json', findings.violations) : null;
    return { ...findings, description: store.description, timings, checkMs: Date.now() - checkFrom, keptIn };
  });
}
