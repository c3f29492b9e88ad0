import { expect, test } from 'vitest';
import { PASSWORD } from '../support/visitor.ts';
import { startInstallation } from './installation.ts';

test('scopes and expiry are set and listed', async () => {
  const { ok, json, refused, reprise } = await startInstallation('a server');
  const made = await json(
    'tokens create shop --role viewer --queues billing-*,mail --queues sms --group 42 --expires-in 90d',
  );
  expect(made).toMatchObject({ queues: ['billing-*', 'mail', 'sms'], group: '42' });
  expect(await ok('tokens')).toMatch(/shop +viewer +billing-\*, mail, sms \(group 42\).* in 89d/);
  expect(await refused('tokens create late --role viewer --expires-in 90')).toContain('is not a duration');

  await reprise.users.create({ name: 'oncall', role: 'operator', password: PASSWORD });
  expect(await ok('users scope oncall --queues billing-*')).toContain('oncall now has the scope: billing-*.');
  expect(await ok('users')).toMatch(/oncall +operator +billing-\*/);
  expect(await json('users scope oncall --all')).toMatchObject({ queues: null, group: null });
});
