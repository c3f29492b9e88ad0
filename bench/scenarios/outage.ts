import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startReceiver } from '../servers/start-receiver.ts';
import { load, type Trial } from '../workloads/trial.ts';
import type { Figures, Finding } from './catalog.ts';

/** The default retry schedule, and an outage of six times its length, which lets a peer spend all of its retries. */
const WAITS_MS = [60_000, 300_000, 900_000, 3_600_000];
const OUTAGE_MS = 30_000_000;

/**
 * The receiver answers 503 from the start, for longer than the whole retry schedule. All times are divided by 1,000.
 */
export async function measureOutage(trial: Trial): Promise<Figures> {
  const scale = trial.smoke ? 100_000 : 1000;
  const settings = {
    retries: WAITS_MS.length,
    waitsMs: WAITS_MS.map((waitMs) => waitMs / scale),
    breakerCooldownMs: trial.smoke ? 50 : undefined,
  };
  const jobs = trial.events.length;
  const receiver = await startReceiver();
  await load(trial, settings);
  await receiver.send('down');

  await using connection = await trial.connect(settings);
  const worker = await connection.prepareWorker({ url: receiver.url });
  await worker.start();
  await sleep(OUTAGE_MS / scale);
  await receiver.send('up');
  const upAt = performance.now();
  const settledAt = await worker.settled(jobs);

  const { unfinished, succeeded, dead } = await connection.counts();
  const { accepted, refused } = await receiver.send('report');
  assert.equal(unfinished, 0);
  assert.equal(accepted.length, succeeded);
  return {
    'calls wasted': refused,
    delivered: accepted.length,
    'dead-lettered': dead,
    lost: jobs - accepted.length - dead,
    'seconds to catch up': Math.max(0, settledAt - upAt) / 1000,
  };
}

export function judgeOutage(own: Figures, peer: Figures | undefined): Finding[] {
  const { delivered = 0, lost = 0, 'dead-lettered': dead = 0, 'calls wasted': wasted = 0 } = own;
  const findings = [
    { target: 'none lost', met: lost === 0 },
    { target: 'under 1% dead-lettered', met: dead < 0.01 * (delivered + dead + lost) },
  ];
  const peerWasted = peer?.['calls wasted'];
  if (peerWasted === undefined) return findings;
  const percent = (100 * wasted) / peerWasted;
  return [...findings, { target: `under 2% of bullmq's wasted calls (${percent.toFixed(2)}%)`, met: percent < 2 }];
}
