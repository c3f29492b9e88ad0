import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import type { Handler } from '../../src/index.ts';
import { openReprise } from '../support/live-reprise.ts';
import { tempFolder } from '../support/temp-folder.ts';

const SECRET = 'hunter2"/&hunter2';
const PIN = 73_519_246;

const LEAKS: Record<string, Handler> = {
  'an error': () => Promise.reject(Object.assign(new Error(`refused ${SECRET}`), { code: SECRET })),
  'a cause': () => Promise.reject(new Error('failed', { cause: { url: `/?a=${encodeURIComponent(SECRET)}` } })),
  'a log line': ({ log }) => log('using', SECRET, { nested: SECRET }, new Error(SECRET)),
  'a step’s name': ({ step }) => step(`log in ${SECRET}`, () => Promise.reject(new Error('down'))),
  'a response': ({ recordResponse }) => recordResponse(401, JSON.stringify({ got: SECRET })),
  'a result': () => ({ list: [SECRET] }),
  'a key of a result': () => ({ byToken: { [SECRET]: true } }),
  'a number in a result': () => ({ pin: PIN }),
  'a boxed string in a result': () => [Object(SECRET)],
  'a result too large to keep': () => [SECRET, 'x'.repeat(100_000)],
  'a result that JSON cannot hold': () => ({ secret: SECRET, big: 1n }),
};

it.each(Object.entries(LEAKS))('keeps a secret in %s out of the database file', async (_, handler) => {
  const folder = tempFolder();
  const reprise = await openReprise(join(folder, 'reprise.db'), { background: false, secrets: [SECRET, `${PIN}`] });
  reprise.queue('work').work(handler);
  const { id } = await reprise.queue('work').add(1);
  await reprise.tick();

  expect(JSON.stringify(await reprise.job(id))).toContain('[redacted]');
  // Read while it is open, so that the write-ahead log is among the files.
  const bytes = readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), 'latin1'))
    .join();
  expect(['[redacted]', 'hunter2', `${PIN}`].filter((text) => bytes.includes(text))).toEqual(['[redacted]']);
});
