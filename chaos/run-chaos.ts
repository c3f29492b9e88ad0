import { setMaxListeners } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { check, type Findings } from './check/check.ts';
import { driveRun, type Size, type Timings } from './drive-run.ts';
import { openLedgers } from './ledgers.ts';
import { noteSurprise, type Run } from './run.ts';
import { openPostgres } from './stores/postgres.ts';
import { openSqlite } from './stores/sqlite.ts';

export interface ChaosOptions extends Size {
  readonly store: 'sqlite' | 'postgres';
  readonly seed: number;
  /** Whether the run may mount a file system for SQLite. */
  readonly mount: boolean;
  /** Stops the run early. It then cleans up and rejects. */
  readonly signal?: AbortSignal;
}

export interface Report extends Findings {
  readonly description: string;
  /** Null if the run did not come to its end. */
  readonly timings: Timings | null;
  readonly checkMs: number;
  /** The folder of the ledgers and logs, which is kept only if something is wrong. */
  readonly keptIn: string | null;
}

/** Makes a database, puts it through a run, checks it and cleans up. */
export async function runChaos(options: ChaosOptions): Promise<Report> {
  const folder = mkdtempSync(join(tmpdir(), 'reprise-chaos-'));
  const ending = new AbortController();
  const steps: (() => unknown)[] = [];
  const fail = (error: unknown): void => ending.abort(error);
  const interrupt = (): void => fail(options.signal?.reason);
  const { signal } = ending;
  const run: Run = {
    seed: options.seed,
    folder,
    ledgers: openLedgers(folder),
    signal,
    fail,
    defer: steps.push.bind(steps),
  };
  setMaxListeners(0, signal);
  options.signal?.addEventListener('abort', interrupt);
  let keptIn: string | null = null;
  try {
    options.signal?.throwIfAborted();
    const store = await (options.store === 'sqlite' ? openSqlite(run, options.mount) : openPostgres(run));
    const timings = await driveRun(run, store, options).catch((error) => {
      options.signal?.throwIfAborted();
      noteSurprise(run, `The run was cut short: ${signal.aborted ? signal.reason : error}`);
      return null;
    });
    ending.abort();
    const checkFrom = Date.now();
    const findings = await check(store.query, run.ledgers, options.signal);
    if (findings.violations.length > 0) {
      keptIn = folder;
      writeFileSync(join(folder, 'violations.json'), JSON.stringify(findings.violations, null, 1));
    }
    return { ...findings, description: store.description, timings, checkMs: Date.now() - checkFrom, keptIn };
  } finally {
    ending.abort();
    options.signal?.removeEventListener('abort', interrupt);
    // A step that fails must not keep the rest from running.
    for (const step of steps.reverse()) await Promise.resolve().then(step).catch(console.error);
    if (!keptIn) rmSync(folder, { recursive: true, force: true });
  }
}
