import { expect, test } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { startInstallation } from './installation.ts';

test('an empty search says what it looked at, and offers the wider one', async () => {
  const { ok, fail, reprise } = await startInstallation();
  const [id = ''] = await fail(1, 'It broke', { order: 7, paid: true });
  await reprise.dlq.discard(id);
  const [narrow, wide, byKey] = await Promise.all([
    ok('dlq list --where order=7 --where paid'),
    ok('dlq list --where order=7 --where paid --status all'),
    ok('dlq list --search 7'),
  ]);
  expect(narrow).toContain('No pending entries match where order=7 and paid.\nOther statuses have 1 entry.');
  expect(wide).toContain(id);
  expect(byKey).toContain('reprise jobs list --search');
});

test('a flood is listed and cancelled', async () => {
  const { ok, orders, counts } = await startInstallation('a SQLite file');
  const [first, second] = await orders.addMany([{ campaign: 'spring' }, { campaign: 'other' }]);
  const listed = await ok('jobs --status queued --where campaign=spring');
  expect([listed.includes(`${first?.id} `), listed.includes(`${second?.id} `)]).toEqual([true, false]);
  expect(await ok('dlq discard --status queued --where campaign=spring --yes')).toContain('To undo it');
  expect(await counts()).toMatchObject({ queued: 1, discarded: 1, last24h: 0 });
});

test('CSV has the response of the latest failure', async () => {
  const { ok, orders, reaches } = await startInstallation();
  orders.work((job) => {
    job.recordResponse(422, '=unknown currency');
    throw new PermanentError('Refused');
  });
  await orders.add({});
  await reaches({ pending: 1 });
  expect(await ok('dlq export --format csv --text CURRENCY')).toMatch(
    /"response_status","response".*\r\n.*,422,"'=unknown currency"/,
  );
});
