import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { createTestReprise } from '../../src/testing/index.ts';
import { connect, freshSchema, postgresUrl } from '../support/postgres.ts';

it.skipIf(!postgresUrl).each([
  ['renews the lease', 'lease_until = lease_until + 1', ['charge', 'commit', 'mail']],
  ['takes the job over', 'token = 1', ['charge', 'commit']],
])('stores no step until a transaction that %s has ended', async (_, change, expected) => {
  const { schema, url } = freshSchema();
  const reprise = await createTestReprise({ database: url });
  onTestFinished(() => reprise.close());
  const other = await connect(postgresUrl as string);
  const events: string[] = [];
  const queue = reprise.queue('work', { resume: true });
  queue.work(async (job) => {
    await job.step('charge', async () => {
      events.push('charge');
      await other.query(`begin; update "${schema}".reprise_live set ${change}`);
      void sleep(100).then(() => events.push('commit') && other.query('commit'));
    });
    await job.step('mail', () => events.push('mail'));
  });
  await queue.add({});
  await reprise.drain();

  expect(events).toEqual(expected);
  const { rows } = await other.query(`select name from "${schema}".reprise_steps order by position`);
  expect(rows.map(({ name }) => name)).toEqual(expected.includes('mail') ? ['charge', 'mail'] : []);
});
