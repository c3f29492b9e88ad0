import assert from 'node:assert/strict';
import { startReceiver } from '../servers/start-receiver.ts';
import { checkCounts, loadAndWork, perSecond, type Trial } from './trial.ts';

/** Jobs a second POSTed to a loopback receiver in another process. */
export async function measureDeliver(trial: Trial): Promise<number> {
  const receiver = await startReceiver();
  const elapsed = await loadAndWork(trial, { url: receiver.url });

  const jobs = trial.events.length;
  await checkCounts(trial, { succeeded: jobs });
  assert.equal((await receiver.send('report')).accepted.length, jobs);
  return perSecond(jobs, elapsed);
}
