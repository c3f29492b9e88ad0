import { expect, it } from 'vitest';
import { z } from 'zod';
import { openInstance, refusal } from '../conformance/instance.ts';
import { addEntries, jobIn, watchRuns } from '../conformance/situations.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { startApi } from '../support/start-api.ts';
import { describeEachStore } from '../support/stores.ts';

describeEachStore('Edit and replay', (store) => {
  it('keeps every earlier payload, and gives each revision its own delivery id', async () => {
    const { reprise, dlq } = await openInstance(store);
    const sent: [unknown, string][] = [];
    const queue = reprise.queue('mail', { retry: { maxRetries: 0 } });
    queue.work(({ payload, deliveryId }) => {
      sent.push([payload, deliveryId]);
      if (payload !== null) throw new Error('Wrong');
    });
    const { id } = await queue.add('original');
    for (const options of [{ payload: 'second' }, {}, { payload: null }]) {
      await reprise.drain();
      await dlq.as('on-call').replay(id, options);
    }
    await reprise.drain();

    expect(sent.map(([payload]) => payload)).toEqual(['original', 'second', 'second', null]);
    expect(sent.map(([, own]) => sent.findIndex(([, deliveryId]) => deliveryId === own))).toEqual([0, 1, 1, 3]);
    expect(await dlq.get(id)).toMatchObject({
      status: 'resolved',
      payload: null,
      revisions: [
        { revision: 0, payloadText: '"original"', replacedBy: 'on-call' },
        { revision: 1, payloadText: '"second"' },
      ],
      history: [0, 1, 1, 2].map((revision) => ({ revision })),
    });
    expect((await dlq.audit({ action: 'edit_and_replay', target: id })).total).toBe(2);
  });

  it('does not count as a replay that has fixed the cause', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail', { retry: { maxRetries: 0 } });
    queue.work(({ payload }) => payload === 'right' || Promise.reject(new Error('Wrong')));
    const [first, second] = await queue.addMany(['wrong', 'wrong']);
    await reprise.drain();
    await dlq.replay(first.id, { payload: 'right' });
    await dlq.replay(second.id);
    await reprise.drain();
    const [cause] = (await dlq.causes()).items;
    expect(cause).toMatchObject({ replays: 1, curedByReplay: 0, edits: 1, curedByEdit: 1 });
    expect(cause.hint).toMatch(/^No replay has fixed this yet.* Editing the payload has fixed 1;/);
  });

  it("changes nothing when the payload breaks the queue's schema or size limit", async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail', { schema: z.object({ to: z.string() }), maxPayloadBytes: 100 });
    const { id } = await queue.addFailed({ to: 'a' }, { message: 'Down', permanent: true });
    await expect(dlq.replay(id, { payload: { to: 1 } })).rejects.toThrow(/schema: to: /);
    await expect(dlq.replay(id, { payload: { to: 'é'.repeat(60) } })).rejects.toMatchObject(refusal('too_large'));
    expect(await dlq.get(id)).toMatchObject({ status: 'pending', payload: { to: 'a' }, revisions: [] });
  });

  it.each(['retrying', 'replaying', 'resolved', 'discarded in flight'] as const)(
    'is refused when %s',
    async (situation) => {
      const instance = await openInstance(store);
      const { id } = await jobIn(instance, situation);
      const code = situation === 'discarded in flight' ? 'lease_held' : 'wrong_status';
      await expect(instance.dlq.replay(id, { payload: 1 })).rejects.toMatchObject(refusal(code));
      expect(await instance.dlq.get(id)).toMatchObject({ payload: { message_id: situation }, revisions: [] });
    },
  );

  it('lets one of two editors at once win', async () => {
    const instance = await openInstance(store);
    const editors = [instance, await instance.another()];
    const [id] = await addEntries(instance, 'mail', 1);
    const edits = await Promise.allSettled(editors.map(({ dlq }, editor) => dlq.replay(id, { payload: { editor } })));
    expect(edits.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: refusal('wrong_status') }]);
    const runs = watchRuns(instance, 'mail');
    await instance.reprise.drain();
    expect(runs).toMatchObject([{ payload: { editor: edits.findIndex(({ status }) => status === 'fulfilled') } }]);
    expect(await instance.dlq.get(id)).toMatchObject({ revisions: [{ payloadText: '0' }] });
  });
});

it('keeps the bytes of a payload that is edited over HTTP', async () => {
  const { reprise, orders, post, fail } = await startApi();
  const id = await fail();
  const path = `/v1/admin/dlq/${id}/replay`;
  for (const wrong of ['{"payload":', '{"paylaod":1}', '[]']) expect((await post(path, wrong)).status).toBe(400);
  expect((await post(path, `{ "payload" : ${EXACT_JSON} }`)).json).toMatchObject({ id, status: 'replaying' });
  const sent: string[] = [];
  orders.work(({ payloadText }) => sent.push(payloadText));
  await reprise.drain();
  expect(sent).toEqual([EXACT_JSON]);
});
