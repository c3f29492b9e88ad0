import { expect, it } from 'vitest';
import { useWorkerd } from '../cloudflare/deploy.ts';
import { startReceiver } from '../support/receiver.ts';
import { eventsFor, tenantNames } from './tenants.ts';

const deploy = useWorkerd();

it("serves every group beside a flood in one scheduled run, within the Free plan's limits", async () => {
  const { url, requests } = await startReceiver();
  const { add, run, counts } = await deploy({ queues: { hooks: { webhook: { url }, groups: { by: 'tenant' } } } });
  await add('hooks', eventsFor(['flood'], 1000));
  await add('hooks', eventsFor(tenantNames(10), 1));
  await run();
  expect(new Set(requests.map(({ body }) => JSON.parse(String(body)).tenant)).size).toBe(11);
  expect(await counts('hooks')).toMatchObject({ succeeded: requests.length, running: 0 });
});
