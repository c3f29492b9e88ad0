// Simulates three browser tabs on the panel's home page, by making the same requests at the same intervals. It tells
// its parent process when it has started.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { time } from '../time.ts';

const TABS = 3;
const POLL_MS = 4000;
const POLLS = {
  'dlq?limit=50&offset=0': POLL_MS,
  'dlq/stats': POLL_MS,
  'dlq/causes?limit=3': 2 * POLL_MS,
  'insights?range=1h': 3 * POLL_MS,
};

async function read(path: string): Promise<void> {
  const response = await fetch(`${process.argv[2]}/v1/admin/${path}`);
  assert.equal(response.status, 200, await response.text());
}

async function poll(path: string, everyMs: number, tab: number): Promise<never> {
  await sleep((tab * POLL_MS) / TABS);
  // Like the panel, wait at least ten times as long as the last reply took.
  for (;;) await sleep(Math.max(everyMs, 10 * (await time(() => read(path)))));
}

process.on('disconnect', () => process.exit(0));
await Promise.all(Object.keys(POLLS).map(read));
process.send?.('ready');
for (let tab = 0; tab < TABS; tab++) for (const [path, everyMs] of Object.entries(POLLS)) void poll(path, everyMs, tab);
