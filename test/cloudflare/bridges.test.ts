import { expect, it } from 'vitest';
import { useWorkerd } from './deploy.ts';

const deploy = useWorkerd();

it('refuses to start a Worker that has a bridge, and logs why', async () => {
  const rabbitmq = { url: 'amqp://app:hidden-word@127.0.0.1:9', deadLetters: 'dead' };
  const { api, errors, change } = await deploy({ queues: { billing: { rabbitmq } } });
  expect(await api.get('/v1/admin/dlq')).toMatchObject({ status: 500, json: { error: { code: 'invalid_config' } } });
  await change();
  expect(errors.join()).not.toContain('hidden-word');
  expect(errors.splice(0)).toEqual([expect.stringContaining('must stay connected to rabbitmq')]);
});
