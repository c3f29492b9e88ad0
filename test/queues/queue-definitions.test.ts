import { expect, it, vi } from 'vitest';
import { z } from 'zod';
import { openFresh, openReprise, waitForJob } from '../support/live-reprise.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

const schema = z.object({ cents: z.int(), due: z.iso.date().transform((date) => new Date(date)) });
const valid = { cents: 5, due: '2030-01-02' };

describeEachAddressableStore('queue definitions', (store) => {
  it('refuses at add what the schema refuses, and stores nothing of that call', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('invoices', { schema });
    const invalid = { ...valid, cents: 0.5 };

    await expect(queue.add(invalid)).rejects.toMatchObject({
      code: 'invalid_payload',
      message: expect.stringContaining('cents'),
    });
    await expect(queue.addMany([valid, invalid])).rejects.toThrow(/index 1.*cents/);
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 0 });
  });

  it('stores a payload as it was given, and hands the handler what the schema makes of it', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('invoices', { schema });
    queue.work(({ payload }) => payload.due.getUTCFullYear());

    await waitForJob(reprise, (await queue.add(valid)).id, { status: 'succeeded', payload: valid, result: 2030 });
  });

  it('dead-letters what a producer without the schema added', async () => {
    const { reprise, database } = await openFresh(store);
    const handler = vi.fn();
    reprise.queue('invoices', { schema }).work(handler);
    const { id } = await (await openReprise(database)).queue('invoices').add({ cents: 5 });

    const history = [{ errorCode: 'permanent', errorDetail: 'invalid_payload', error: expect.stringContaining('due') }];
    await waitForJob(reprise, id, { status: 'pending', history });
    expect(handler).not.toHaveBeenCalled();
  });

  it('lets the worker’s definition win over a producer’s', async () => {
    const { reprise: worker, database } = await openFresh(store, { background: false });
    worker.queue('work', { retry: { maxRetries: 0 }, maxPayloadBytes: 30, searchKeys: ['order'] }).work(() => {});
    await worker.tick();
    const producer = await openReprise(database);
    const queue = producer.queue('work', { retry: { maxRetries: 9 }, maxPayloadBytes: 1000 });

    await expect(queue.add('x'.repeat(40))).rejects.toMatchObject({ code: 'too_large' });
    const { id } = await queue.addFailed({ order: 'A-17' }, new Error('down'));
    expect((await producer.dlq.search({ q: 'A-17' })).events).toMatchObject([{ id, status: 'pending', maxRetries: 0 }]);
    expect(await producer.dlq.queue('work')).toMatchObject({ retry: { maxRetries: 0 } });
  });
});
