import assert from 'node:assert/strict';
import { median } from '../median.ts';
import { measureDeadLetter } from './attempts.ts';
import type { Trial } from './trial.ts';

const LOOKUPS = 11;

/** Median milliseconds to find a dead letter by `message_id`, over lookups spread from the oldest to the newest. */
export async function measureFind(trial: Trial): Promise<number> {
  await measureDeadLetter(trial);
  await using connection = await trial.connect();
  assert(connection.find, 'This system cannot find a dead letter');

  const stride = Math.ceil(trial.events.length / LOOKUPS);
  const durations: number[] = [];
  for (const event of trial.events.filter((_, index) => index % stride === 0)) {
    const startedAt = performance.now();
    const found = await connection.find(event.message_id);
    durations.push(performance.now() - startedAt);
    assert.equal(found, 1);
  }
  return median(durations);
}
