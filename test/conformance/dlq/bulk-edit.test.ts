import { expect, test } from 'vitest';
import { z } from 'zod';
import { PermanentError } from '../../../src/index.ts';
import { describeEachStore } from '../../support/stores.ts';
import { openInstance, range, refusal } from '../instance.ts';

describeEachStore('editing an export', (store) => {
  test('stores only the changes, sends nothing, and explains what it rejects', async () => {
    const { reprise, dlq } = await openInstance(store);
    const orders = reprise.queue('orders', { schema: z.object({ user_id: z.string() }) });
    for (const n of range(6)) await orders.addFailed({ user_id: `u${n}` }, new PermanentError('Refused'));
    const exported = [];
    for await (const entry of await dlq.export()) exported.push(entry);
    const ids = exported.map(({ id }) => id);
    await dlq.edit([2, 3].map((n) => ({ id: ids[n], payload: { user_id: 'meanwhile' } })));
    await dlq.replay(ids[4]);

    const names = ['fixed', 'u1', 'u2', 'late', 'late', 7];
    const file = exported.map((entry, n) => ({ ...entry, payload: { user_id: names[n] } }));
    const rejected = ['edited since the export', 'It is replaying', "the queue's schema"].map((text, n) => ({
      id: ids[n + 3],
      reason: expect.stringContaining(text),
    }));
    await expect(dlq.edit([...file, file[0]])).rejects.toMatchObject(refusal('invalid_input'));
    expect(await dlq.edit(file, { dryRun: true })).toEqual({ edited: 1, unchanged: 2, rejected });
    expect(await dlq.edit(file)).toEqual({ edited: 1, unchanged: 2, rejected });
    expect(await dlq.edit(file)).toEqual({ edited: 0, unchanged: 3, rejected });
    expect(
      (
        await dlq.edit([
          { ...file[0], origin: 'msg_other' },
          { id: 'job_999', payload: 1 },
        ])
      ).rejected,
    ).toHaveLength(2);

    expect((await dlq.search({ q: 'fixed' })).events).toMatchObject([{ id: ids[0], status: 'pending', attempts: 1 }]);
    expect((await dlq.get(ids[2]))?.payload).toEqual({ user_id: 'meanwhile' });
    expect((await dlq.audit({ target: ids[0] })).items).toMatchObject([{ action: 'edit', count: 1 }]);
  });
});
