import assert from 'node:assert/strict';
import { checkCounts, loadAndWork, perSecond, type Trial } from './trial.ts';

/** Attempts a second on a loaded queue whose jobs each throw `failures` times and may be retried `retries` times. */
export async function measureAttempts(
  trial: Trial,
  { failures, retries }: { failures: number; retries: number },
): Promise<number> {
  let attempts = 0;
  const handler = async (_event: unknown, attempt: number): Promise<void> => {
    attempts++;
    if (attempt <= failures) throw new Error('The upstream service is unavailable');
  };
  const elapsed = await loadAndWork(trial, { handler }, { retries });

  const jobs = trial.events.length;
  await checkCounts(trial, failures > retries ? { dead: jobs } : { succeeded: jobs });
  assert.equal(attempts, jobs * (Math.min(failures, retries) + 1));
  return perSecond(attempts, elapsed);
}

/** Jobs a second that throw once and have no retries. Leaves every job a dead letter. */
export function measureDeadLetter(trial: Trial): Promise<number> {
  return measureAttempts(trial, { failures: 1, retries: 0 });
}
