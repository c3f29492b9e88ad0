import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkCounts, load, perSecond, type Trial } from './trial.ts';

const PROCESSES = 4;

/** Attempts a second by four processes whose handler takes 50 ms. Each job throws `failures` times, and then succeeds. */
export async function measureSlowHandlers(trial: Trial, failures: number): Promise<number> {
  const jobs = trial.events.length;
  const expected = jobs * (failures + 1);
  await load(trial, { retries: failures });
  await using connection = await trial.connect({ retries: failures });
  const args = [trial.system, trial.database, String(failures)];
  const workers = Array.from({ length: PROCESSES }, () =>
    fork(new URL('./slow-worker.ts', import.meta.url), args, { execArgv: [] }),
  );
  await Promise.all(workers.map((worker) => once(worker, 'message')));

  let attempts = 0;
  const startedAt = performance.now();
  for (const worker of workers) worker.on('message', (more: number) => (attempts += more)).send('start');
  while (attempts < expected) await sleep(5);
  while ((await connection.counts()).unfinished > 0) await sleep(5);
  const elapsed = performance.now() - startedAt;

  for (const worker of workers) worker.disconnect();
  await checkCounts(trial, { succeeded: jobs });
  assert.equal(attempts, expected);
  return perSecond(attempts, elapsed);
}
