import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { checkCounts, loadAndWork, perSecond, type Trial } from './trial.ts';

/** Jobs a second POSTed to a loopback receiver in another process. */
export async function measureDeliver(trial: Trial): Promise<number> {
  // The receiver exits with this process. An empty execArgv keeps it out of the CPU profiles.
  const receiver = fork(new URL('../servers/receiver.ts', import.meta.url), { execArgv: [] });
  const [port] = await once(receiver, 'message');
  const elapsed = await loadAndWork(trial, { url: `http://127.0.0.1:${port}/events` });

  const jobs = trial.events.length;
  await checkCounts(trial, { succeeded: jobs });
  receiver.send('count');
  const [received] = await once(receiver, 'message');
  assert.equal(received, jobs);
  return perSecond(jobs, elapsed);
}
