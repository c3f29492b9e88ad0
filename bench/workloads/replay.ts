import assert from 'node:assert/strict';
import { measureDeadLetter } from './attempts.ts';
import { checkCounts, type Trial } from './trial.ts';

/** Milliseconds to put every dead letter back on its queue, with no worker running. */
export async function measureReplay(trial: Trial): Promise<number> {
  await measureDeadLetter(trial);
  const elapsed = await replayAll(trial);
  await checkCounts(trial, { unfinished: trial.events.length });
  return elapsed;
}

async function replayAll({ events, connect }: Trial): Promise<number> {
  await using connection = await connect();
  assert(connection.replay, 'This system cannot replay dead letters');
  const startedAt = performance.now();
  await connection.replay(events.length);
  return performance.now() - startedAt;
}
