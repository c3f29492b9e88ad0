import { expect, onTestFinished, test } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

describeEachAddressableStore('autoReplay with background workers', (store) => {
  test('two instances replay each dead letter once', async () => {
    const { database } = await store.create();
    const instances = [await createReprise({ database }), await createReprise({ database })];
    onTestFinished(async () => void (await Promise.all(instances.map((reprise) => reprise.close()))));
    const replayed: unknown[] = [];
    const [queue] = instances.map((reprise) => {
      const hooks = reprise.queue('hooks', { retry: { maxRetries: 0 }, autoReplay: { after: '300ms' } });
      hooks.work((job) => {
        if (job.attempt === 1) throw new Error('Down');
        replayed.push(job.payload);
      });
      return hooks;
    });
    await queue.addMany([1, 2, 3]);
    await waitFor(async () => expect(await instances[0].dlq.stats()).toMatchObject({ resolved: 3 }));
    expect(replayed.sort()).toEqual([1, 2, 3]);
  });
});
