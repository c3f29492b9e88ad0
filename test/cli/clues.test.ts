import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { startInstallation } from './installation.ts';

test('shows a reply and its clues, with a filter that a shell passes on unchanged', async () => {
  const { ok, refused, orders, reprise, reaches } = await startInstallation();
  const odd = "it's $(echo odd)";
  orders.work(({ payloadText, recordResponse }) => {
    if (!payloadText.includes(odd)) return;
    recordResponse(422, '{"error":"Unknown plan"}');
    throw new Error('Refused');
  });
  await orders.addMany(Array.from({ length: 60 }, (_, n) => ({ plan: n % 2 ? odd : 'basic' })));
  await reaches({ retrying: 30, succeeded: 30 });
  const [{ id }] = (await reprise.dlq.causes()).items;
  expect(await ok('dlq causes')).toMatch(/Reply +Unknown plan/);
  const shown = await ok(`dlq clues ${id}`);
  expect(shown).toMatch(/100% +0% +plan=it's/);
  expect(shown).toContain('Compared 30 failures with 30 successes.');
  const where = execFileSync('sh', ['-c', `printf %s ${shown.split('--where ')[1]}`], { encoding: 'utf8' });
  expect(where).toBe(`plan=${odd}`);
  expect(await refused('dlq clues cause_0')).toContain('There is no cause');
});
