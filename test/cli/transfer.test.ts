import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RawJson } from '../../src/index.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { startInstallation } from './installation.ts';

test('an export moves to another installation once, with its bytes, and a wrong line stores nothing', async () => {
  const [from, to] = await Promise.all([startInstallation(), startInstallation('a SQLite file')]);
  await from.fail(2, 'Line one\n"line" two', new RawJson(EXACT_JSON));
  const [ndjson, csv] = await Promise.all([from.ok('dlq export'), from.run('dlq export --output out.csv')]);
  expect(csv).toEqual({ code: 0, stdout: 'Exported 2 pending entries to out.csv.\n', stderr: '' });
  const file = join(from.folder, 'out.csv');
  expect(readFileSync(file, 'utf8')).toMatch(/^\ufeff"id","queue"/);
  expect(statSync(file).mode & 0o077).toBe(0);

  // The blank lines put the entries, and the wrong line, in different requests.
  const saved = `\ufeff${ndjson.replace('\n', '\n'.repeat(6000)).replaceAll('\n', '\r\n')}`;
  expect(
    await Promise.all([
      to.refused('dlq import', `${saved}{"queue":"orders"}`),
      to.refused(['dlq', 'import', file]),
      from.refused('dlq import', ''),
      from.refused('dlq export --output out.csv'),
    ]),
  ).toEqual([
    expect.stringMatching(/entry on line 6002: origin: is missing.*Nothing was imported/s),
    expect.stringContaining('not CSV'),
    expect.stringContaining('an export that failed'),
    expect.stringContaining('exists already'),
  ]);
  expect(await to.payloads()).toEqual([]);
  expect(await to.json('dlq import', saved)).toEqual({ imported: 2, duplicates: 0 });
  expect(await to.json('dlq import', ndjson)).toEqual({ imported: 0, duplicates: 2 });
  expect(await to.payloads()).toEqual([EXACT_JSON, EXACT_JSON]);
});

test('an export that breaks off fails, and leaves nothing that passes for whole', async () => {
  const { start, refused, fail, hooks, folder } = await startInstallation();
  await fail(2);
  // The server prints the fault that it is about to be given.
  const printing = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => printing.mockRestore());
  let breakOff = () => {};
  hooks.between = async (_, pass) => {
    const whole = await pass();
    const first = Buffer.from(`${(await whole.text()).split('\n')[0]}\n`);
    const body = new ReadableStream({
      start(controller) {
        controller.enqueue(first);
        breakOff = () => controller.error(new Error('The database went away'));
      },
    });
    return new Response(body, whole);
  };
  const piped = start('dlq export');
  await piped.shows('"origin"');
  breakOff();
  const { code, stdout, stderr } = await piped.ended;
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('The export broke off') });

  const interrupted = start('dlq export --output out.ndjson');
  await expect.poll(() => readdirSync(folder), { timeout: 30_000 }).toHaveLength(1);
  interrupted.child.kill('SIGINT');
  expect(await interrupted.ended).toMatchObject({ code: 130, stderr: expect.stringContaining('was not written') });

  hooks.between = async (_, pass) => {
    const whole = await pass();
    return new Response((await whole.text()).slice(0, -20), whole);
  };
  expect(await refused('dlq export --output out.ndjson')).toMatch(/broke off.*out.ndjson was not written/s);
  expect(readdirSync(folder)).toEqual([]);

  hooks.between = (_, pass) => pass();
  expect(await refused('dlq import', stdout)).toMatch(/line 3 is not valid JSON.*EXPORT/);
});

test('a reader that has gone is no error', async () => {
  const { start, fail } = await startInstallation('a SQLite file');
  await fail(2);
  const endings = ['dlq export', 'dlq list'].map((words) => {
    const { child, ended } = start(words);
    child.stdout.destroy();
    return ended;
  });
  expect(await Promise.all(endings)).toEqual(Array(2).fill({ code: 0, stdout: '', stderr: '' }));
});

test('a result that was cut is shown as cut, also after an export with or without its mark', async () => {
  const [from, to, older] = await Promise.all([startInstallation(), startInstallation(), startInstallation()]);
  from.orders.work(() => ({ rows: 'x'.repeat(20_000) }));
  const [id = ''] = await from.fail(1);
  await from.reprise.dlq.replay(id);
  await from.reaches({ resolved: 1 });
  expect(await from.ok(`dlq show ${id}`)).toMatch(/Result \(cut: .*\n *\{"rows":"xxx/);

  const exported = await from.ok('dlq export --status resolved');
  const marked = { result_truncated: true };
  expect(JSON.parse(exported)).toMatchObject({ ...marked, history: [{ result_truncated: false }, marked] });
  await to.ok('dlq import', exported);
  await older.ok('dlq import', exported.replace(/"result_truncated":\w+,?/g, '').replaceAll(',}', '}'));
  for (const { reprise } of [to, older]) {
    const [entry] = (await reprise.dlq.search({ status: 'resolved' })).events;
    expect(await reprise.job(entry?.id ?? '')).toMatchObject({ resultTruncated: true });
  }
});

test('an import says which queues it creates, and which name may have been meant', async () => {
  const [from, to] = await Promise.all([startInstallation(), startInstallation()]);
  await from.fail(2);
  const mistyped = (await from.ok('dlq export')).replace('"queue":"orders"', '"queue":"ordres"');
  expect(await to.json('dlq import --dry-run', mistyped)).toMatchObject({ imported: 2, new_queues: ['ordres'] });
  expect(await to.reprise.dlq.queues()).toMatchObject({ total: 1 });
  expect(await to.ok('dlq import', mistyped)).toContain(
    'Created the queue "ordres", which did not exist. Did you mean "orders"?',
  );
  expect((await to.reprise.dlq.audit({ action: 'import' })).items).toMatchObject([
    { message: 'Created queues: ordres' },
  ]);
});
