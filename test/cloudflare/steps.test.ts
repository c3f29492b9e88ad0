import { expect, it } from 'vitest';
import { range } from '../conformance/instance.ts';
import { startReceiver } from '../support/receiver.ts';
import { useWorkerd } from './deploy.ts';

const deploy = useWorkerd();

it('sends each step once, and uses no attempt, when a workflow needs more queries than a run has', async () => {
  const { url, requests } = await startReceiver();
  const steps = range(45).map((number) => ({ name: `step ${number}`, webhook: { url: `${url}/${number}` } }));
  const { add, run, counts } = await deploy({ queues: { long: { resume: true, steps, retry: { maxRetries: 0 } } } });
  await add('long', [{}]);
  await run();
  expect(requests.length).toBeGreaterThan(0);
  expect(requests.length).toBeLessThan(45);
  for (let runs = 0; runs < 8 && (await counts('long')).succeeded === 0; runs++) await run();

  expect(await counts('long')).toMatchObject({ succeeded: 1 });
  expect(requests.map(({ path }) => path)).toEqual(range(45).map((number) => `/${number}`));
});

it('sends each step once when many jobs share the queries of a run', async () => {
  const { url, requests } = await startReceiver();
  const steps = range(4).map((number) => ({ name: `step ${number}`, webhook: { url } }));
  const { add, run, counts } = await deploy({ queues: { many: { resume: true, steps, retry: { maxRetries: 0 } } } });
  await add('many', range(30));
  for (let runs = 0; runs < 15 && (await counts('many')).succeeded < 30; runs++) await run();

  expect(await counts('many')).toMatchObject({ succeeded: 30 });
  expect(requests).toHaveLength(120);
});
