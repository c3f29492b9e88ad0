import { expect, test } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { waitForJob } from '../support/live-reprise.ts';
import { startInstallation } from './installation.ts';

test('a blocked key and a paused group are explained, and let go', async () => {
  const options = { groups: { concurrency: 2 }, order: true, globalConcurrency: 9 };
  const { ok, json, refused, orders, reprise } = await startInstallation('a server', options);
  orders.work(({ payload }) => {
    if (payload === 1) throw new PermanentError('Refused');
  });
  const dead = await json('add orders 1 --group acme --order-key o-1');
  const behind = await json('add orders 2 --group acme --order-key o-1');
  expect(await ok('queues pause orders --group ..')).toContain('Paused the group .. in orders');
  const paused = await json('add orders 3 --group ..');
  await waitForJob(reprise, dead.id, { status: 'pending' });

  expect(await ok(`dlq show ${dead.id}`)).toMatch(
    new RegExp(`Blocks:? +${behind.id}\nGroup:? +acme\nOrder key:? +o-1`),
  );
  expect(await ok('jobs list --group acme --order-key o-1')).toContain(`blocked by the dead letter ${dead.id}`);
  expect(await ok(`dlq show ${paused.id}`)).toContain('Its group is paused');
  expect(await ok('queues')).toContain('orders has 1 held group, 1 blocked order key');
  const shown = await ok('queues show orders');
  expect(shown).toMatch(/9 at once.*Each runs at most 2 at once.*Held groups \(1\).*Paused.*o-1 +acme +job_\d+ +1/s);
  expect(await ok('dlq export --format csv --group acme')).toMatch(
    /"group","order_key","body_base64"\r\n.*"acme","o-1",\r\n/,
  );
  expect((await json('dlq list --group globex')).total).toBe(0);
  expect(await refused(`add orders 4 --group ${'x'.repeat(201)}`)).toContain('at most 200 characters');

  await ok('queues resume orders --group ..');
  await ok(`dlq discard ${dead.id}`);
  for (const { id } of [paused, behind]) await waitForJob(reprise, id, { status: 'succeeded' });
});
