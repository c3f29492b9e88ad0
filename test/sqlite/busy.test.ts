import { join } from 'node:path';
import { expect, it } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { numbers, openReprise, waitForCounts } from '../support/live-reprise.ts';
import { CLEAN_EXIT, runScript, type ScriptTools } from '../support/script-process.ts';
import { tempFolder } from '../support/temp-folder.ts';

const ENTRIES = 50_000;

/** Adds and works until SIGTERM. Any error, in a call or in the background, shows on standard error. */
async function writer({ reprise, say }: ScriptTools) {
  let stopping = false;
  process.once('SIGTERM', () => {
    stopping = true;
  });
  for (const [name, expected] of Object.entries({ live: 1, replayed: 2 })) {
    reprise.queue(name).work(({ id, attempt }) => {
      if (attempt !== expected) console.error(`${id} is on attempt ${attempt}`);
    });
  }
  say('ready');
  let added = 0;
  for (; !stopping; added++) await reprise.queue('live').add(added);
  await reprise.close();
  say(added);
}

it('lets four processes write while 50,000 entries are replayed, with no error and no extra attempt', async () => {
  const database = join(tempFolder(), 'reprise.db');
  const failing = await openReprise(database);
  const error = new PermanentError('down');
  await failing.queue('replayed').addMany(numbers(ENTRIES));
  failing.queue('replayed').work(() => Promise.reject(error));
  await waitForCounts(failing, { pending: ENTRIES });
  await failing.close();

  const writers = numbers(4).map(() => runScript({ database }, writer));
  await Promise.all(writers.map(({ said }) => said('ready')));
  const operator = await openReprise(database);
  expect(await operator.dlq.replayMatching({ confirmCount: ENTRIES, rate: 100_000 })).toMatchObject({
    queued: ENTRIES,
  });
  await waitForCounts(operator, { resolved: ENTRIES });

  expect(await Promise.all(writers.map(({ kill }) => kill('SIGTERM')))).toEqual(writers.map(() => CLEAN_EXIT));
  const added = writers.map(({ lines }) => Number(lines[1]));
  expect(Math.min(...added)).toBeGreaterThan(0);
  const live = await operator.dlq.stats({ queue: 'live' });
  expect(live).toMatchObject({ total: 0, running: 0 });
  expect(live.succeeded + live.queued).toBe(added.reduce((sum, count) => sum + count));
}, 120_000);
