import { setMaxListeners } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openLedgers } from './ledgers.ts';
import { noteSurprise, type Run } from './run.ts';
import { openPostgres } from './stores/postgres.ts';
import { openSqlite } from './stores/sqlite.ts';
import type { StoreUnderTest } from './stores/store-under-test.ts';

export interface RunOptions {
  readonly store: 'sqlite' | 'postgres';
  readonly seed: number;
  /** Whether the run may mount a file system for SQLite. */
  readonly mount: boolean;
  /** Stops the run early. It then cleans up and rejects. */
  readonly signal?: AbortSignal;
}

interface Controls {
  /**
   * Awaits the run's work, and then ends its processes. If the work fails, this records an unexpected error and returns
   * null.
   */
  attempt<Result>(work: Promise<Result>): Promise<Result | null>;
  /** Writes the evidence into the run's folder, spares the folder from the clean-up, and gives its path. */
  keep(file: string, evidence: unknown): string;
}

/** Makes a folder and a database for `body`, and cleans up after it. */
export async function withRun<Report>(
  options: RunOptions,
  body: (run: Run, store: StoreUnderTest, controls: Controls) => Promise<Report>,
): Promise<Report> {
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
  let kept = false;
  const controls: Controls = {
    attempt: (work) =>
      work
        .catch((error) => {
          options.signal?.throwIfAborted();
          noteSurprise(run, `The run was cut short: ${signal.aborted ? signal.reason : error}`);
          return null;
        })
        .finally(() => ending.abort()),
    keep(file, evidence) {
      kept = true;
      writeFileSync(join(folder, file), JSON.stringify(evidence, null, 1));
      return folder;
    },
  };
  try {
    options.signal?.throwIfAborted();
    const store = await (options.store === 'sqlite' ? openSqlite(run, options.mount) : openPostgres(run));
    return await body(run, store, controls);
  } finally {
    ending.abort();
    options.signal?.removeEventListener('abort', interrupt);
    // A step that fails must not keep the rest from running.
    for (const step of steps.reverse()) await Promise.resolve().then(step).catch(console.error);
    if (!kept) rmSync(folder, { recursive: true, force: true });
  }
}
