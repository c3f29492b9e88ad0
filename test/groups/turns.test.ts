import fc from 'fast-check';
import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { openInstance, range, refusal } from '../conformance/instance.ts';
import { mostWithin } from '../flow/flaky-queue.ts';
import { seeded } from '../support/seeded.ts';
import { describeEachStore } from '../support/stores.ts';
import { type Event, eventsFor, openTenants, Tenants, tenantNames } from './tenants.ts';

describeEachStore('Groups taking turns', (store) => {
  it('runs every other group before a flood has had many turns', async () => {
    const { reprise, queue, tenants } = await openTenants(store, { concurrency: 4 });
    await queue.addMany(eventsFor(['flood'], 500));
    await queue.addMany([...eventsFor(tenantNames(40), 1), {}]);
    await reprise.drain();
    expect(tenants.calls).toHaveLength(541);
    expect(tenants.groups.findLastIndex((group) => group !== 'flood')).toBeLessThan(100);
    expect(tenants.of('flood').map(({ n }) => n)).toEqual(range(500));
  });

  it('applies priority within a group, and not between groups', async () => {
    const { reprise, queue, tenants } = await openTenants(store, { concurrency: 1 });
    await queue.addMany(eventsFor(['a'], 30), { priority: 'high' });
    await queue.add({ tenant: 'b', n: 1 }, { priority: 'low' });
    await queue.add({ tenant: 'b', n: 0 });
    await reprise.drain();
    expect(tenants.of('b').map(({ n }) => n)).toEqual([0, 1]);
    expect(tenants.groups.lastIndexOf('b')).toBeLessThan(10);
  });

  it('goes on from the last group when each process runs only a few jobs', async () => {
    const instance = await openInstance(store);
    const tenants = new Tenants();
    const options = { groups: { by: 'tenant' }, rateLimit: { max: 1, per: '1m' } } as const;
    await instance.reprise.queue<Event>('hooks', options).addMany(eventsFor(['a', 'b', 'c'], 5));
    for (const _ of range(4)) {
      const process = await instance.another();
      tenants.serve(process, options);
      await process.reprise.drain();
      instance.clock.skip('2m');
    }
    expect(tenants.groups).toEqual(['a', 'b', 'c', 'a']);
  });

  it('runs each job once, whatever the names and sizes of the groups', async () => {
    const { reprise, queue, tenants } = await openTenants(store);
    const sizes = fc.dictionary(fc.stringMatching(/^[a-cA-C é'",%_-]{1,3}$/), fc.integer({ min: 1, max: 40 }), {
      maxKeys: 40,
      size: 'max',
    });
    await fc.assert(
      fc.asyncProperty(sizes, async (sizeOf) => {
        tenants.calls.length = 0;
        const events = Object.entries(sizeOf).flatMap(([tenant, size]) => eventsFor([tenant], size));
        await queue.addMany(events);
        await reprise.drain();
        const ran = tenants.calls.map(({ group, n }) => `${group} ${n}`);
        expect(ran.sort()).toEqual(events.map(({ tenant, n }) => `${tenant} ${n}`).sort());
      }),
      seeded(5),
    );
  });

  it('keeps the rate limit of each group across processes, and forgets an idle group', async () => {
    const options = { groups: { by: 'tenant', rateLimit: { max: 2, per: '1s' } } } as const;
    const { reprise, queue, tenants, another, clock, engine } = await openTenants(store, options);
    const other = await another();
    tenants.serve(other, options);
    await queue.addMany(eventsFor(['a', 'b'], 6));
    for (const _ of range(12)) {
      await Promise.all([reprise.drain(), other.reprise.drain()]);
      clock.skip(260);
    }
    for (const group of ['a', 'b']) {
      const times = tenants.of(group).map(({ at }) => at);
      expect([times.length, mostWithin(times, 1000)]).toEqual([6, 2]);
    }
    await reprise.advance('1m');
    expect(await engine.runtime.store.rows({ sql: sql`select name from reprise_groups` })).toEqual([]);
  });

  it('runs other groups at once while many wait for their rate limit, and then all of those on time', async () => {
    const { reprise, queue, tenants } = await openTenants(store, {
      groups: { by: 'tenant', rateLimit: { max: 1, per: '1h' } },
    });
    await queue.addMany(eventsFor(tenantNames(60), 3));
    await reprise.drain();
    await queue.add({ tenant: 'z' });
    await reprise.drain();
    expect(tenants.calls).toHaveLength(61);
    await reprise.advance('62m');
    expect(tenants.calls).toHaveLength(121);
    await reprise.advance('62m');
    for (const name of tenantNames(60)) expect(tenants.of(name).map(({ n }) => n)).toEqual([0, 1, 2]);
  });

  it('holds a paused group in every process, and runs the delayed jobs of others on time', async () => {
    const { reprise, queue, tenants, another } = await openTenants(store);
    const { dlq } = await another();
    await queue.addMany([...eventsFor(['a'], 3), {}]);
    expect(await dlq.pauseGroup('hooks', 'a')).toMatchObject({ name: 'a', paused: true, held: 'paused', due: 3 });
    await dlq.pauseGroup('hooks', null);
    await queue.add({ tenant: 'b' }, { delay: '10s' });
    await reprise.advance('3d');
    expect(tenants.calls).toMatchObject([{ group: 'b', at: 10_000 }]);
    await dlq.resumeGroup('hooks', 'a');
    await reprise.drain();
    expect(tenants.groups).toEqual(['b', 'a', 'a', 'a']);
    expect(await dlq.groups('hooks')).toMatchObject({ held: [{ name: null, due: 1 }], heldCount: 1 });
  });

  it('runs all the jobs of many paused groups once they are resumed', async () => {
    const { reprise, queue, tenants, dlq } = await openTenants(store);
    const names = tenantNames(24);
    for (const name of names) await dlq.pauseGroup('hooks', name);
    await queue.addMany([...eventsFor(names, 70), { tenant: 'z' }]);
    await reprise.drain();
    expect(tenants.groups).toEqual(['z']);
    expect(await dlq.group('hooks', 't0')).toMatchObject({ due: 70 });
    for (const name of names) await dlq.resumeGroup('hooks', name);
    await reprise.drain();
    expect(tenants.calls).toHaveLength(1 + 24 * 70);
  });

  it('lists the largest groups', async () => {
    const { queue, dlq, reprise } = await openTenants(store);
    await queue.addMany([...eventsFor(tenantNames(30), 2), ...eventsFor(['big'], 9), ...eventsFor(['next'], 5)]);
    const { largest } = await dlq.groups('hooks');
    expect(largest).toHaveLength(20);
    expect(largest.slice(0, 3).map(({ due }) => due)).toEqual([9, 5, 2]);
    await reprise.queue('plain').add(1);
    await expect(dlq.pauseGroup('plain', 'a')).rejects.toMatchObject(refusal('invalid_input'));
  });

  it('takes turns among jobs that were added before the queue had groups', async () => {
    const instance = await openInstance(store);
    await instance.reprise.queue('hooks').addMany(eventsFor(['a'], 1200), { group: 'a' });
    await instance.reprise.queue('hooks').add({}, { group: 'b' });
    const tenants = new Tenants();
    const worker = await instance.another();
    tenants.serve(worker, { groups: true, concurrency: 1 });
    await worker.reprise.drain();
    expect(tenants.calls).toHaveLength(1201);
    expect(tenants.groups.indexOf('b')).toBeLessThan(5);
  });

  it('runs every waiting job after groups have been turned off', async () => {
    const { queue, dlq, another } = await openTenants(store);
    await queue.addMany(eventsFor(['a', 'b'], 600));
    await dlq.pauseGroup('hooks', 'a');
    const tenants = new Tenants();
    const worker = await another();
    tenants.serve(worker, { groups: false });
    await worker.reprise.drain();
    expect(tenants.calls).toHaveLength(1200);
  });

  it('keeps the order of a key within its group', async () => {
    const { reprise, queue, tenants } = await openTenants(store, { retry: { every: '1s' } });
    tenants.handle = ({ payload, attempt }) => {
      if (payload.n === 0 && attempt === 1) throw new Error('Busy');
    };
    await queue.addMany(eventsFor(['a', 'b'], 3), { orderKey: 'k' });
    await reprise.advance('5s');
    for (const group of ['a', 'b']) expect(tenants.of(group).map(({ n }) => n)).toEqual([0, 0, 1, 2]);
  });

  it('gives a batch handler the jobs of many groups together, in a tick', async () => {
    const { reprise } = await openInstance(store);
    const queue = reprise.queue<Event>('hooks', { groups: { by: 'tenant', concurrency: 2 } });
    const batches: (string | null)[][] = [];
    queue.workBatch((jobs) => void batches.push(jobs.map(({ group }) => group).sort()), { size: 10 });
    await queue.addMany(eventsFor(['a', 'b', 'c'], 4));
    expect(await reprise.tick()).toMatchObject({ attempts: 12 });
    expect(batches[0]).toEqual(['a', 'a', 'b', 'b', 'c', 'c']);
  });
});
