import { expect, it } from 'vitest';
import { openInstance, range } from '../conformance/instance.ts';
import { describeEachStore } from '../support/stores.ts';

describeEachStore('A rate limit', (store) => {
  it('gives no turn to a retry that has expired', async () => {
    const { reprise, dlq, clock } = await openInstance(store);
    const queue = reprise.queue('work', { rateLimit: { max: 1, per: '1m' }, retry: { every: '1m', ttl: '1h' } });
    for (const index of range(5)) await queue.addFailed(index, new Error('Down'));
    clock.skip('2h');
    await queue.add('live');
    queue.work(() => {});
    await reprise.drain();
    expect(await dlq.stats()).toMatchObject({ pending: 5, succeeded: 1 });
  });
});
