import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { describeEachStore } from '../../support/stores.ts';
import { HOUR, openInstance, range, START } from '../instance.ts';
import { recount } from '../recount.ts';
import { addEntries, jobsInEverySituation } from '../situations.ts';

describeEachStore('Stats', (store) => {
  it('counts jobs in every situation, for all queues and for one', async () => {
    const instance = await openInstance(store);
    const { dlq } = instance;
    expect(new Set(Object.values(await dlq.stats()))).toEqual(new Set([0, []]));
    await jobsInEverySituation(instance);
    expect(await dlq.stats()).toEqual({
      queued: 1,
      running: 1,
      succeeded: 1,
      retrying: 3,
      pending: 1,
      replaying: 2,
      resolved: 1,
      discarded: 2,
      retryingNow: 3,
      waitingToRetry: 2,
      held: 3,
      heldQueues: [
        { queue: 'held by a replay', reason: 'no_worker', count: 1, since: null },
        { queue: 'queued', reason: 'no_worker', count: 1, since: new Date(START) },
        { queue: 'replaying', reason: 'no_worker', count: 1, since: new Date(START) },
      ],
      total: 9,
      last24h: 8,
    });
    for (const { name, counts } of (await dlq.queues()).items) {
      expect(counts).toEqual(recount((await dlq.jobs({ queue: name })).items));
      expect(await dlq.stats({ queue: name })).toMatchObject(counts);
    }
  });

  it('counts the last 24 hours by first failure', async () => {
    const instance = await openInstance(store);
    const { dlq, clock, worker } = instance;
    await addEntries(instance, 'mail', 1, false);
    clock.skip(24 * HOUR + 1);
    await worker.fail(await worker.claimOne('mail'));
    await addEntries(instance, 'sms', 2);
    expect(await dlq.stats()).toMatchObject({ total: 3, last24h: 2 });
    expect(await dlq.stats({ queue: 'mail' })).toMatchObject({ total: 1, last24h: 0 });

    clock.skip('30m');
    const [removed] = await addEntries(instance, 'sms', 2);
    await dlq.remove(removed as string);
    // A job that is discarded before it has failed is not counted.
    await dlq.discard((await instance.reprise.queue('sms').add(1)).id);
    expect((await dlq.stats()).last24h).toBe(3);
    await instance.reprise.advance(23.75 * HOUR);
    expect((await dlq.stats()).last24h).toBe(1);
  });

  it('equals a recount after several processes have worked and folded the tallies at once', async () => {
    const first = await openInstance(store);
    const instances = [first, await first.another(), await first.another()];
    await Promise.all(
      instances.map(async ({ reprise }) => {
        const queue = reprise.queue<number>('mail', { retry: { every: 0, maxRetries: 1 } });
        queue.work(({ payload, attempt }) => {
          if (attempt <= payload % 3) throw new Error('Down');
        });
        for (const _ of range(5)) {
          await queue.addMany(range(12));
          await reprise.drain();
        }
      }),
    );
    await first.reprise.drain();
    await first.reprise.drain();
    const counts = recount((await first.dlq.jobs({ limit: 200 })).items);
    expect(counts).toMatchObject({ succeeded: 60, resolved: 60, pending: 60 });
    expect(await first.dlq.stats()).toMatchObject(counts);
    expect(await first.engine.runtime.store.rows({ sql: sql`select id from reprise_tallies` })).toHaveLength(3);
  });
});
