import { expect, it } from 'vitest';
import { useWorkerd } from './deploy.ts';

const deploy = useWorkerd();

it("erases in several requests, each within the Free plan's queries", async () => {
  const { api, addDeadLetters, counts } = await deploy({ queues: { orders: { calls: [] } } });
  await addDeadLetters('orders', 600);
  const erase = async (count: number) =>
    (await api.post('/v1/admin/erase', { filter: { queue: 'orders' }, confirm_count: count })).json;
  expect(await erase(600)).toMatchObject({ matched: 600, erased: 500, remaining: 100 });
  expect(await erase(100)).toMatchObject({ erased: 100, remaining: 0 });
  expect(await counts('orders')).toMatchObject({ pending: 0 });
});
