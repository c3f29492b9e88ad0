import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createReprise, type Job, PermanentError } from '../../src/index.ts';
import { freshSchema } from '../support/postgres.ts';
import { ROOT } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';
import { startInstallation } from './installation.ts';

const BINARY = Buffer.from([0, 255, 27, 65, 13, 10]);
const BODIES = [
  BINARY,
  Buffer.from('<a>é\r\n</a>'),
  Buffer.from('\uFEFF{"a":\n1.0}'),
  Buffer.from('"text"'),
  Buffer.alloc(0),
];
const METADATA = {
  headers: { Authorization: 'Bearer private1', userName: 2n ** 63n, user_name: BINARY },
  contentType: 'application/x-thing',
  origin: { system: 'kafka', queue: 'billing', properties: { sentAt: new Date(5000) } },
};
const FAILURE = new PermanentError('It broke');

test('a message is added with headers and any body, and is shown as text or hex', async () => {
  const { ok, json, refused, reprise } = await startInstallation('a server', { body: 'any' });
  const binary = await ok(
    ['add', 'orders', '--content-type', 'a/b', '--header', 'Who=Zoë\u001b[2J', '--header', 'x-api-key: k1'],
    BINARY,
  );
  const id = /job_\d+/.exec(binary)?.[0] as string;
  expect(await reprise.job(id)).toMatchObject({
    bodyBase64: BINARY.toString('base64'),
    headers: { Who: 'Zoë\u001b[2J' },
  });
  const shown = await ok(`dlq show ${id}`);
  expect(shown).toMatch(/Content type +a\/b.*Who +Zoë.*x-api-key +\[redacted\].*6 bytes in hex.*00 ff 1b 41 0d 0a/s);
  expect(shown).not.toContain('\u001b');
  const text = await json('add orders <a/> --content-type text/xml');
  expect(await ok(`dlq show ${text.id}`)).toContain('Body (4 bytes of text)\n  <a/>');
  expect(await refused('add orders {} --header nothing')).toContain('name=value');
});

test('messages keep their bytes through export, edit, import and db copy', async () => {
  const source = await startInstallation('a SQLite file', { body: 'any' });
  for (const body of [...BODIES, BINARY]) await source.orders.addFailed(body, FAILURE, METADATA);
  const lines = (await source.ok('dlq export')).trimEnd().split('\n');
  expect(await source.json('dlq edit --file -', lines.join('\n'))).toMatchObject({ edited: 0, unchanged: 6 });
  const last = lines.at(-1) as string;
  expect(await source.run('dlq edit --file -', last.replace('"body_base64":"AP', '"body_base64":"BP'))).toMatchObject({
    stdout: expect.stringContaining('body_base64 cannot be changed'),
  });
  const edited = last.replace('"payload":null', '"payload":{"a":1}');
  expect(await source.refused('dlq import', edited)).toContain('payload and body_base64 differ');
  expect(await source.json('dlq edit --file -', edited)).toMatchObject({ edited: 1 });
  expect(await source.json('dlq edit --file -', edited)).toMatchObject({ unchanged: 1 });

  const target = await startInstallation('a SQLite file', { body: 'any' });
  writeFileSync(`${target.folder}/all.ndjson`, await source.ok('dlq export'));
  await target.ok('dlq import all.ndjson');
  const [first] = (await target.reprise.dlq.jobs()).items.toReversed();
  const printed = spawnSync(process.execPath, [
    `${ROOT}/dist/cli/main.js`,
    'dlq',
    'show',
    `${first?.id}`,
    '--payload',
    '--database',
    target.database,
  ]);
  expect(printed.stdout).toEqual(BINARY);
  await target.reprise.close();
  const { url } = freshSchema();
  await target.ok(['db', 'copy', '--from', target.database, '--to', url]);

  const copy = await createReprise({ database: url });
  const jobs: Job[] = [];
  copy.queue('orders', { body: 'any' }).work((job) => void jobs.push(job));
  const ids = (await copy.dlq.jobs()).items.map(({ id }) => id).toReversed();
  const { revisions } = (await copy.job(ids.at(-1) as string)) ?? {};
  await copy.dlq.replayMany(ids);
  await waitFor(() => expect(jobs).toHaveLength(6)).finally(() => copy.close());
  jobs.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
  expect(jobs.map(({ body }) => body)).toEqual([...BODIES, Buffer.from('{"a":1}')]);
  expect(revisions).toMatchObject([{ bodyBase64: BINARY.toString('base64') }]);
  expect(jobs.map(({ headers, contentType, origin }) => ({ headers, contentType, origin }))).toEqual([
    ...BODIES.map(() => METADATA),
    { ...METADATA, contentType: 'application/json' },
  ]);
});
