import { expect, test } from 'vitest';
import { gate, waitForJob } from '../support/live-reprise.ts';
import { startInstallation } from './installation.ts';

test('a job is replaced, found, moved, watched and waited for, and another is cancelled', async () => {
  const { ok, json, refused, orders, reprise } = await startInstallation();
  const { opened, open } = gate();
  orders.work(({ payload, progress, step }) => {
    progress(40);
    return step('copy', () => opened.then(() => ({ payload })));
  });
  const tomorrow = new Date(Date.now() + 86_400_000).toISOString();
  const { id } = await orders.add(1, { key: 'k', delay: '1h' });
  expect(await ok(`add orders 2 --key k --on-duplicate replace --run-at ${tomorrow}`)).toContain(`Replaced ${id}`);
  expect(await json('jobs find --queue orders --key k')).toMatchObject({ id, due_at: tomorrow });
  await ok(`jobs update ${id} --run-at now`);
  await waitForJob(reprise, id, { progress: 40 });
  expect(await ok(`dlq show ${id}`)).toMatch(/Running step:? +copy\nProgress:? +40/);
  expect(await refused(`jobs cancel ${id}`)).toContain('has the status running');
  expect(await refused(`jobs result ${id} --timeout 50ms`)).toContain('did not end in time');
  const waiting = ok(`jobs result ${id}`);
  open();
  expect(await waiting).toBe('{"payload":2}\n');

  const other = await orders.add(3, { key: 'k', delay: '1h' });
  expect(await ok('jobs cancel --queue orders --key k')).toContain(`Cancelled ${other.id}`);
});
