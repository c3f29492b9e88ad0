import { expect, it } from 'vitest';
import { HoldQueue, PermanentError } from '../../src/index.ts';
import { range } from '../conformance/instance.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeEachStore } from '../support/stores.ts';
import { eventsFor, openTenants, tenantNames } from './tenants.ts';

const options = { breaker: true, retry: { every: '1h' } } as const;

describeEachStore('The breakers of groups', (store) => {
  it('holds only the group that is down, probes it without using retries, and lets it go when it is up', async () => {
    const { reprise, queue, tenants, dlq } = await openTenants(store, { ...options, concurrency: 1 });
    const events: unknown[] = [];
    reprise.on('breaker', (event) => events.push(event));
    tenants.down.add('a');
    await queue.addMany(eventsFor(['a'], 30));
    await reprise.drain();
    await queue.addMany(eventsFor(['b'], 5));
    await reprise.drain();
    expect([tenants.of('a').length, tenants.of('b').length]).toEqual([10, 5]);
    expect(await dlq.queue('hooks')).toMatchObject({ breaker: { state: 'closed' } });
    expect((await dlq.groups('hooks')).held).toMatchObject([
      { name: 'a', held: 'breaker', due: 20, breaker: { state: 'open', reason: 'The call failed with 503' } },
    ]);

    await reprise.advance('40s');
    expect(tenants.of('a').slice(10)).toMatchObject([
      { at: 5000, n: 29 },
      { at: 15_000, n: 10 },
      { at: 35_000, n: 28 },
    ]);
    tenants.down.clear();
    await reprise.advance('2h');
    expect(await dlq.stats()).toMatchObject({ resolved: 13, succeeded: 22 });
    expect(events).toEqual(['open', 'closed'].map((state) => ({ queue: 'hooks', group: 'a', state })));
  });

  it('holds only the group whose job throws HoldQueue, and a failed probe makes no dead letter', async () => {
    const { reprise, queue, tenants, dlq } = await openTenants(store, { breaker: true, retry: { maxRetries: 0 } });
    tenants.handle = ({ group }) => {
      if (group === 'a') throw new HoldQueue('The secret was refused');
    };
    await queue.add({ tenant: 'a' });
    await reprise.drain();
    await queue.add({ tenant: 'b' });
    await reprise.drain();
    expect(tenants.groups).toEqual(['a', 'b']);
    tenants.down.add('a');
    await reprise.advance('10m');
    expect(tenants.of('a').length).toBeGreaterThan(2);
    expect(await dlq.stats()).toMatchObject({ pending: 0, retrying: 1, succeeded: 1 });
  });

  it("opens the queue's breaker when ten groups begin to fail in a row, and probes them in turn", async () => {
    const { reprise, queue, tenants, dlq } = await openTenants(store, { ...options, concurrency: 1 });
    const names = tenantNames(14);
    for (const name of names) tenants.down.add(name);
    await queue.addMany(eventsFor(names, 2));
    await reprise.drain();
    expect(tenants.calls).toHaveLength(10);
    expect(await dlq.queue('hooks')).toMatchObject({ breaker: { state: 'open' } });
    expect(await dlq.groups('hooks')).toMatchObject({ failingCount: 10, heldCount: 0 });
    await reprise.advance('80s');
    expect(new Set(tenants.groups).size).toBe(14);
    tenants.down.clear();
    await reprise.advance('2h');
    expect(await dlq.stats()).toMatchObject({ resolved: 14, succeeded: 14 });
  });

  it('keeps the queue open to others however often the same groups fail, and tells of them in one message', async () => {
    const { reprise, queue, tenants, dlq } = await openTenants(store, options);
    const receiver = await startReceiver();
    reprise.channel('ops', { webhook: { url: receiver.url }, events: ['breaker_opened'] });
    const names = tenantNames(24);
    for (const tenant of names) {
      tenants.down.add(tenant);
      for (const event of [{ tenant }, { tenant: 'up' }]) {
        await queue.add(event);
        await reprise.drain();
      }
    }
    await queue.addMany(eventsFor(names, 12));
    await reprise.drain();
    expect(await dlq.queue('hooks')).toMatchObject({ breaker: { state: 'closed' } });
    expect(await dlq.groups('hooks')).toMatchObject({ heldCount: 24 });
    await reprise.advance('1m');
    expect(receiver.requests.map(({ body }) => JSON.parse(String(body)).data.title)).toEqual([
      expect.stringMatching(/^The breaker of the group t\d+ in hooks has opened, and 23 more like it$/),
    ]);
  });

  it("lets a single replay pass its group's open breaker and close it", async () => {
    const { reprise, queue, tenants, dlq } = await openTenants(store, options);
    const { id } = await queue.addFailed({ tenant: 'a' }, new PermanentError('Refused'));
    tenants.down.add('a');
    await queue.addMany(eventsFor(['a'], 10));
    await reprise.drain();
    expect(await dlq.group('hooks', 'a')).toMatchObject({ held: 'breaker' });
    tenants.down.clear();
    await dlq.replay(id);
    await reprise.drain();
    expect(await dlq.group('hooks', 'a')).toMatchObject({ held: null, breaker: { state: 'closed' } });
  });

  it('sends the rest of a bulk replay while one group is held, and takes its entries back on a cancel', async () => {
    const { reprise, queue, tenants, dlq } = await openTenants(store, options);
    for (const _ of range(4))
      for (const tenant of ['a', 'b']) await queue.addFailed({ tenant }, new PermanentError('Refused'));
    await dlq.pauseGroup('hooks', 'a');
    const { replayId } = await dlq.replayMatching({ confirmCount: 8, rate: 2, canary: 0 });
    await reprise.advance('1m');
    expect(tenants.groups).toEqual(['b', 'b', 'b', 'b']);
    await dlq.cancelReplay(replayId as string);
    await dlq.resumeGroup('hooks', 'a');
    await reprise.advance('1m');
    expect(await dlq.stats()).toMatchObject({ resolved: 4, pending: 4 });
  });
});
