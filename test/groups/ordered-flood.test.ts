import { expect, it } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { range } from '../conformance/instance.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { eventsFor, openTenants } from './tenants.ts';

describeEachAddressableStore('A queue with groups and order keys', (store) => {
  it("does not make a group wait for another group's flood of new keys", async () => {
    const { reprise, queue, tenants } = await openTenants(store, { order: { by: 'n' } });
    await queue.addMany(eventsFor(['flood'], 10_000));
    await queue.add({ tenant: 'quiet', n: 0 });
    await reprise.advance(0);
    expect(tenants.calls).toHaveLength(10_001);
    expect(tenants.groups.indexOf('quiet')).toBeLessThan(50);
  });

  it("does not make a group wait for another group's flood that becomes due at once", async () => {
    const { reprise, queue, tenants } = await openTenants(store);
    await queue.addMany(eventsFor(['flood'], 5000), { delay: '1s' });
    await queue.add({ tenant: 'quiet', n: 0 }, { delay: '1s' });
    await reprise.advance('1s');
    expect(tenants.calls).toHaveLength(5001);
    expect(tenants.groups.indexOf('quiet')).toBeLessThan(50);
  });

  it('counts the jobs that are blocked, and lets them go in order', async () => {
    const { reprise, queue, tenants } = await openTenants(store, { order: true });
    tenants.handle = ({ payload }) => {
      if (payload.n === 0) throw new PermanentError('Refused');
    };
    const [first] = await queue.addMany(eventsFor(['acme'], 4), { orderKey: 'k' });
    await reprise.advance(0);
    expect((await reprise.dlq.stats()).held).toBe(3);
    await reprise.dlq.discard(first?.id as string);
    await reprise.advance(0);
    expect(tenants.calls.map(({ n }) => n)).toEqual(range(4));
  });
});
