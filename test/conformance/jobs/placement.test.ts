import { expect, it } from 'vitest';
import { RawJson } from '../../../src/index.ts';
import { describeEachStore, type TestStore } from '../../support/stores.ts';
import { openInstance } from '../instance.ts';

async function openHooks(store: TestStore) {
  const instance = await openInstance(store);
  const seen: unknown[] = [];
  const queue = instance.reprise.queue('hooks', { groups: { by: 'tenant.id' }, order: { by: 'order_id' } });
  queue.work(({ group, orderKey }) => void seen.push([group, orderKey]));
  const placementAfter = async (adding: Promise<unknown>) => {
    await adding;
    await instance.reprise.drain();
    return seen.pop();
  };
  return { ...instance, queue, placementAfter };
}

describeEachStore('The group and the order key of a job', (store) => {
  it('come from the payload, unless they are given', async () => {
    const { queue, placementAfter } = await openHooks(store);
    const payload = { tenant: { id: 'acme' }, order_id: 17 };
    expect(await placementAfter(queue.add(payload))).toEqual(['acme', '17']);
    expect(await placementAfter(queue.add(payload, { group: 5 }))).toEqual(['5', '17']);
    expect(await placementAfter(queue.addMany([payload], { orderKey: 'o-1' }))).toEqual(['acme', 'o-1']);
    const long = new RawJson('{"order_id":9007199254740993}');
    expect(await placementAfter(queue.add(long))).toEqual([null, '9007199254740993']);
  });

  it('are null where the payload lacks the path', async () => {
    const { queue, placementAfter } = await openHooks(store);
    for (const payload of [{}, null, 'text', [1], { tenant: 3, order_id: null }])
      expect(await placementAfter(queue.add(payload))).toEqual([null, null]);
  });

  it('are refused with the reason if they are bad, and nothing is added', async () => {
    const { queue, dlq } = await openHooks(store);
    await expect(queue.addMany([{}, { order_id: true }])).rejects.toThrow(
      'The payload at index 1 has a bad order key: order_id must be a string or a number.',
    );
    await expect(queue.add({ tenant: { id: 'x'.repeat(201) } })).rejects.toThrow(
      'group: tenant.id must be at most 200',
    );
    await expect(queue.add({}, { group: {} as string })).rejects.toThrow('group: must be a string or a number');
    await expect(queue.add({}, { orderKey: 'a\0b' })).rejects.toThrow('orderKey: must not contain control characters');
    expect((await dlq.stats()).queued).toBe(0);
  });

  it('stay through failures, edits and replays', async () => {
    const { queue, dlq, placementAfter } = await openHooks(store);
    const { id } = await queue.addFailed({ tenant: { id: 'acme' }, order_id: 1 }, { message: 'No', permanent: true });
    expect(await placementAfter(dlq.replay(id, { payload: { order_id: 2 } }))).toEqual(['acme', '1']);
  });
});
