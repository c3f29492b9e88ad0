import assert from 'node:assert/strict';
import { checkCounts, loadAndWork, perSecond, type Trial } from './trial.ts';

const STEPS = ['reserve', 'charge', 'invoice', 'ship', 'mail'];

/**
 * Stored steps a second, for jobs of five steps that run 100 at once. It takes a fifth of the trial's jobs, so that a
 * run has as many steps as the other workloads have jobs.
 */
export async function measureSteps(whole: Trial): Promise<number> {
  const trial = { ...whole, events: whole.events.slice(0, Math.ceil(whole.events.length / STEPS.length)) };
  let calls = 0;
  const handler = async (): Promise<void> => {
    calls++;
  };
  const elapsed = await loadAndWork(trial, { handler }, { steps: STEPS });

  const steps = trial.events.length * STEPS.length;
  await checkCounts(trial, { succeeded: trial.events.length });
  await using connection = await trial.connect();
  assert.equal(await connection.storedSteps?.(), steps);
  assert.equal(calls, steps);
  return perSecond(steps, elapsed);
}
