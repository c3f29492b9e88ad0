import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { startReceiver } from '../servers/start-receiver.ts';
import { checkCounts, load, perSecond, type Trial } from '../workloads/trial.ts';
import type { Figures, Finding } from './catalog.ts';

const PROCESSES = 4;

/** Deliveries a second, counted at the receiver, from four processes that share a limit of 100. */
export async function measureRateLimit(trial: Trial): Promise<Figures> {
  const jobs = trial.events.length;
  const receiver = await startReceiver();
  const workers = Array.from({ length: PROCESSES }, () =>
    fork(new URL('./limited-worker.ts', import.meta.url), [trial.database, receiver.url], { execArgv: [] }),
  );
  await Promise.all(workers.map((worker) => once(worker, 'message')));
  await load(trial);
  while ((await receiver.send('report')).accepted.length < jobs) await sleep(250);

  const shares = await Promise.all(
    workers.map(async (worker): Promise<number> => {
      worker.send('stop');
      return (await once(worker, 'message'))[0];
    }),
  );
  await checkCounts(trial, { succeeded: jobs });
  const { accepted } = await receiver.send('report');
  assert.equal(accepted.length, jobs);

  const [first = 0, last = 0] = [accepted[0], accepted.at(-1)];
  const countFrom = (start: number): number => accepted.filter((at) => at >= start && at < start + 1000).length;
  return {
    'deliveries/s': perSecond(jobs - 1, last - first),
    'most in any second': Math.max(...accepted.map(countFrom)),
    'processes that delivered': shares.filter((share) => share > 0).length,
  };
}

export function judgeRateLimit({ 'deliveries/s': rate = 0, 'most in any second': most = 0 }: Figures): Finding[] {
  return [{ target: '95 to 105 a second', met: rate >= 95 && rate <= 105 && most <= 105 }];
}
