import { expect, test } from 'vitest';
import { z } from 'zod';
import { PermanentError, RawJson } from '../../../src/index.ts';
import { describeEachStore } from '../../support/stores.ts';
import { type Instance, openInstance, range, refusal } from '../instance.ts';

async function addDead({ reprise, clock }: Instance, payloads: unknown[]) {
  const ids: string[] = [];
  for (const payload of payloads) {
    ids.push((await reprise.queue('orders').addFailed(payload, new PermanentError('Refused'))).id);
    clock.skip(1);
  }
  return ids;
}

async function replayAll({ dlq, reprise }: Instance, request: object) {
  const { matched } = await dlq.replayMatching({ dryRun: true });
  const { replayId } = await dlq.replayMatching({ ...request, confirmCount: matched });
  await reprise.advance('5s');
  return dlq.getReplay(replayId as string);
}

const schema = z.object({ n: z.number().min(0) });

describeEachStore('a replay with a patch', (store) => {
  test('previews without changing, and then sends revisions that the search keys follow', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const before = `{"id": 9007199254740993, "user_id": "old", "pad": "${'x'.repeat(5000)}"}`;
    const after = before.replace('old', 'new').replace(/}$/, ', "event": "Paid"}');
    const [id] = await addDead(instance, [new RawJson(before)]);
    const patch = { user_id: 'new', event: 'Paid' };
    const { preview } = await dlq.replayMatching({ patch, dryRun: true });
    expect(preview).toMatchObject([{ id, before: { user_id: 'old' }, afterText: after, rejection: null }]);
    await expect(dlq.replayMatching({ patch: [{}], confirmCount: 1 })).rejects.toMatchObject(refusal('invalid_input'));
    expect(await dlq.get(id)).toMatchObject({ status: 'pending', payloadText: before, revisions: [] });

    reprise.queue('orders').work(() => {});
    expect(await replayAll(instance, { patch })).toMatchObject({ resolved: 1, patchText: JSON.stringify(patch) });
    expect(await dlq.get(id)).toMatchObject({
      payloadText: after,
      eventName: 'Paid',
      revisions: [{ payloadText: before, replacedBy: 'library' }],
    });
    for (const q of ['old', 'new']) expect((await dlq.search({ q, status: 'all' })).total).toBe(1);
  });

  test('leaves the rest untouched when its canary halts, and is not applied twice', async () => {
    const instance = await openInstance(store);
    const ids = await addDead(instance, Array(6).fill({ tags: [] }));
    const seen: unknown[] = [];
    let isDown = true;
    instance.reprise.queue('orders').work((job) => {
      if (isDown) throw new PermanentError('Refused');
      seen.push(job.payload);
    });
    const patch = [{ op: 'add', path: '/tags/-', value: 'x' }];
    const revisions = () => Promise.all(ids.map(async (id) => (await instance.dlq.get(id))?.revisions.length));
    expect(await replayAll(instance, { patch, canary: 2 })).toMatchObject({ status: 'halted', returned: 4 });
    expect(await revisions()).toEqual([1, 1, 0, 0, 0, 0]);
    const elsewhere = await openInstance(store);
    for await (const entry of await instance.dlq.export({ ids: [ids[0]] })) await elsewhere.dlq.import([entry]);
    const { preview } = await elsewhere.dlq.replayMatching({ patch, dryRun: true });
    expect(preview).toMatchObject([{ after: { tags: ['x'] } }]);

    isDown = false;
    await replayAll(instance, { patch: new RawJson('[ {"value": "x", "path": "/tags/-", "op": "add"} ]') });
    expect(await revisions()).toEqual(Array(6).fill(1));
    expect(seen).toEqual(Array(6).fill({ tags: ['x'] }));
  });

  test('keeps the delivery id only if it changes nothing', async () => {
    const instance = await openInstance(store);
    await addDead(instance, [{ n: 1 }, { n: 2 }]);
    const edited: boolean[] = [];
    instance.reprise.queue('orders').work((job) => void edited.push(job.deliveryId.endsWith('_r1')));
    await replayAll(instance, { patch: { n: 1 } });
    expect(edited).toEqual([false, true]);
  });

  test('explains rejected entries, which stay pending and are replaced as canaries', async () => {
    const instance = await openInstance(store);
    const ids = await addDead(instance, [{ n: 0 }, { n: 0 }, { n: 0, m: -1 }, ...range(4).map((m) => ({ n: 0, m }))]);
    instance.reprise.queue('orders', { schema }).work(() => {
      throw new PermanentError('Refused');
    });
    const replay = await replayAll(instance, { patch: [{ op: 'move', from: '/m', path: '/n' }], canary: 2 });
    expect(replay).toMatchObject({ status: 'halted', total: 7, rejected: 3, failed: 2, returned: 5, left: 0 });
    expect(replay.rejections).toEqual([
      { reason: expect.stringContaining('there is nothing at "/m"'), count: 2, sampleId: ids[0] },
      { reason: expect.stringContaining("does not match the queue's schema"), count: 1, sampleId: ids[2] },
    ]);
    expect(await instance.dlq.get(ids[2])).toMatchObject({ status: 'pending', revisions: [], attempts: 1 });
  });

  test('is left to the worker that has the schema', async () => {
    const without = await openInstance(store);
    const [id] = await addDead(without, [{ n: 1 }]);
    const having = await without.another();
    having.reprise.queue('orders', { schema }).work(() => {});
    without.reprise.queue('orders').work(() => {});
    await having.reprise.drain();
    const { id: replayId, left } = await replayAll(without, { patch: { n: -1 } });
    expect(left).toBe(1);
    await having.reprise.drain();
    expect(await without.dlq.getReplay(replayId)).toMatchObject({ rejected: 1, status: 'finished' });
    expect(await without.dlq.get(id)).toMatchObject({ status: 'pending', revisions: [] });
  });

  test('is checked by the process that asks, if only that one has the schema', async () => {
    const worker = await openInstance(store);
    await addDead(worker, [{ m: 1 }, { m: -1 }]);
    worker.reprise.queue('orders').work(() => {});
    const app = await worker.another();
    app.reprise.queue('orders', { schema });
    const { id } = await replayAll(app, { patch: [{ op: 'move', from: '/m', path: '/n' }] });
    await worker.reprise.advance('5s');
    expect(await app.dlq.getReplay(id)).toMatchObject({ total: 2, resolved: 1, rejected: 1, status: 'finished' });
    expect(await app.dlq.stats()).toMatchObject({ pending: 1, resolved: 1 });
  });
});
