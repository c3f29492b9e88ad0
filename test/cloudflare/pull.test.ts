import { expect, it } from 'vitest';
import { useWorkerd } from './deploy.ts';

const deploy = useWorkerd();

it('refuses a pull queue when it starts, and says why', async () => {
  const { api, errors, change } = await deploy({ queues: { work: { pull: true } } });
  const { status } = await api.post('/v1/queues/work/claim');
  await change();
  expect([status, errors.splice(0).join()]).toEqual([
    500,
    expect.stringContaining('pull: true, and a Cloudflare Worker'),
  ]);
});
