import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { EXACT_JSON } from '../support/receiver.ts';
import { badGateway, startInstallation } from './installation.ts';

/** Enough lines for two requests. */
const LINES = Array.from({ length: 5010 }, (_, index) => `{"n":${index + 1}}`);

test('an argument, a file and standard input keep their bytes, however they were saved', async () => {
  const { ok, json, folder, payloads } = await startInstallation();
  const pretty = '{\r\n  "a": 1.10\r\n}';
  writeFileSync(join(folder, 'one.json'), `\ufeff${pretty}\r\n`);
  await ok(['add', 'orders', EXACT_JSON]);
  await ok('add orders --file one.json');
  expect((await json('add orders', `\ufeff\r\n${EXACT_JSON}\r\n \r\n[2]\r3\n\n`)).ids).toHaveLength(3);
  await ok('add orders --format json --key k', '[1, 2]\n');
  expect(await ok('add orders 0 --key k')).toContain('Nothing was added');
  expect(await payloads()).toEqual([EXACT_JSON, pretty, EXACT_JSON, '[2]', '3', '[1, 2]']);
});

test('a wrong line is named, and nothing is stored, even of a file that goes in parts', async () => {
  const { run, refused, counts } = await startInstallation();
  const cases: [string | Buffer, RegExp][] = [
    [`${LINES.join('\r\n')}\r\n\r\n{"n":`, /line 5012 of standard input is not valid JSON/],
    ['{"n":1\n{"n":2}\n', /line 1 of standard input is not valid JSON/],
    ['{\n  "a": 1\n  "b": 2\n}', /Line 3 of standard input is not valid JSON: comma expected/],
    [Buffer.from('1\n"caf\xe9"\n', 'latin1'), /Line 2 of standard input is not UTF-8/],
    ['[{"n":1},{"n":2}]', /JSON array.*--format json/],
    ['\n', /nothing in standard input/],
  ];
  const errors = await Promise.all(cases.map(([input]) => refused('add orders', input)));
  expect(errors).toEqual(cases.map(([, words]) => expect.stringMatching(words)));
  for (const error of errors) expect(error).toContain('Nothing was added.');
  expect((await run(['add', 'orders', '{"n":1}\n{"n":2}'])).stderr).toContain('An argument is one payload');
  expect(await refused('add orders --format ndjson', '[\n  {"n":1}\n]')).toContain('There is a JSON array');
  expect(await counts()).toMatchObject({ queued: 0 });
});

test('a line that only the server refuses is named, with what was stored and how to go on', async () => {
  const { refused, ok, counts } = await startInstallation('a server', { maxPayloadBytes: 2000 });
  const error = await refused('add orders', LINES.with(5004, `"${'x'.repeat(3000)}"`).join('\n'));
  expect(error).toMatch(/line 5005 is larger.*Added 5,000 jobs, up to line 5000, and none after it.*--from-line 5001/s);
  expect(await ok('add orders --from-line 5001', LINES.join('\n'))).toBe('Added 10 jobs to orders.\n');
  expect(await counts()).toMatchObject({ queued: 5010 });
});

test('after a lost answer, the key that it prints makes a second run add nothing twice', async () => {
  const { refused, ok, hooks, counts } = await startInstallation();
  let requests = 0;
  hooks.between = (_, pass) => (++requests === 2 ? pass().then(badGateway) : pass());
  const error = await refused('add orders', LINES.join('\n'));
  expect(error).toContain('Added 5,000 jobs, up to line 5000, unless lines 5001 to 5010 got through too');
  await ok(`add orders ${/--idempotency-key \S+/.exec(error)?.[0]}`, LINES.join('\n'));
  expect(await counts()).toMatchObject({ queued: 5010 });
});
