import { expect, test } from 'vitest';
import { findClues } from '../../src/core/clues/find-clues.ts';
import { seeded } from '../support/seeded.ts';
import { outage, plantedIncident } from './incidents.ts';

const { seed, numRuns } = seeded(90);
const seeds = Array.from({ length: numRuns }, (_, index) => 10_000 * seed + index);

test('the first clue is the planted reason in at least 95% of incidents', async () => {
  const missed = [];
  for (const one of seeds) {
    const { failures, successes, reason, clue } = plantedIncident(one);
    const first = (await findClues(failures, successes, '')).items[0]?.where ?? 'nothing';
    if (!clue.test(first)) missed.push(`${one}, ${reason}: ${first}`);
  }
  expect(missed.length, missed.join('\n')).toBeLessThanOrEqual(0.05 * numRuns);
}, 60_000);

test('at most 5% of outages get a clue', async () => {
  const wrong = [];
  for (const { failures, successes } of seeds.map(outage))
    wrong.push(...(await findClues(failures, successes, '')).items.slice(0, 1));
  expect(wrong.length, JSON.stringify(wrong)).toBeLessThanOrEqual(0.05 * numRuns);
}, 60_000);
