import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { type Job, Snooze } from '../../src/index.ts';
import { newLease } from '../../src/store/queries/jobs/claims.ts';
import { type Instance, openInstance, range } from '../conformance/instance.ts';
import { LEASE_MS } from '../conformance/manual-worker.ts';
import { gate, openFresh, openIntercepted, openReprise, untilAborted, waitForCounts } from '../support/live-reprise.ts';
import { describeEachAddressableStore, describeEachStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';
import { type Event, eventsFor, openTenants, Tenants, tenantNames } from './tenants.ts';

const oneAtATime = { groups: { by: 'tenant', concurrency: 1 } };

/** Leases a group's first job, as a worker that then dies or stalls does. */
function leaseFirst({ engine }: Instance) {
  const runner = engine.parts.workers.get('hooks')?.runner;
  const lease = newLease(engine.runtime.store, LEASE_MS);
  return runner?.gate.claim(lease, { queue: 'hooks', lanes: [1], limit: 1 }).then(({ jobs }) => jobs[0]);
}

describeEachStore("A group's slot", (store) => {
  it.each(['timeout', 'discard', 'snooze'])('is released when its job ends by %s', async (end) => {
    const timeout = end === 'timeout' ? '20ms' : undefined;
    const { reprise, queue, tenants, dlq } = await openTenants(store, { ...oneAtATime, timeout });
    tenants.handle = async (job) => {
      if (job.payload.n !== 0) return;
      if (end === 'snooze') throw new Snooze('1h');
      if (end === 'discard') void dlq.discard(job.id);
      await untilAborted(job);
    };
    await queue.addMany(eventsFor(['a'], 2));
    await reprise.drain();
    expect(tenants.calls.map(({ n }) => n)).toEqual([0, 1]);
  });

  it('is released by a shutdown', async () => {
    const { reprise, queue, tenants, another } = await openTenants(store, oneAtATime);
    const next = await another();
    tenants.handle = untilAborted;
    await queue.addMany(eventsFor(['a'], 2));
    const draining = reprise.drain();
    await waitFor(() => expect(tenants.calls).toHaveLength(1));
    await reprise.close({ grace: 0 });
    await draining.catch(() => {});
    const later = new Tenants();
    later.serve(next, oneAtATime);
    await next.reprise.drain();
    expect(later.calls).toHaveLength(2);
  });

  it('is released once after a crash, also if the lost worker reports late', async () => {
    const instance = await openTenants(store, oneAtATime);
    const { reprise, queue, tenants, clock, engine, worker } = instance;
    await queue.addMany(eventsFor(['a'], 3));
    await reprise.dlq.queue('hooks');
    const lost = await leaseFirst(instance);
    await reprise.drain();
    expect(tenants.calls).toEqual([]);
    clock.skip(LEASE_MS);
    await engine.recoverLeases();
    const again = await leaseFirst(instance);
    if (!lost || !again) throw new Error('Nothing was claimed');
    await worker.succeed(lost);
    await reprise.drain();
    expect(tenants.calls).toEqual([]);
    await worker.succeed(again);
    await reprise.drain();
    expect(tenants.calls.map(({ n }) => n)).toEqual([1, 2]);
  });

  it("is needed by a suspect too, which does not keep other groups' suspects waiting", async () => {
    const instance = await openTenants(store, oneAtATime);
    const { reprise, queue, tenants, clock, engine, dlq } = instance;
    await queue.addMany(eventsFor(['a', 'b'], 1));
    for (const _ of range(2)) {
      await leaseFirst(instance);
      await leaseFirst(instance);
      clock.skip(LEASE_MS);
      await engine.recoverLeases();
    }
    await dlq.pauseGroup('hooks', 'a');
    await reprise.drain();
    expect(tenants.groups).toEqual(['b']);
    await dlq.resumeGroup('hooks', 'a');
    await reprise.drain();
    expect(tenants.groups).toEqual(['b', 'a']);
  });

  it('lets other groups run at once while the groups at the front are all at their limit', async () => {
    const instance = await openTenants(store, oneAtATime);
    const { reprise, queue, tenants } = instance;
    await queue.addMany(eventsFor(tenantNames(40), 3));
    for (const _ of range(40)) await leaseFirst(instance);
    await queue.addMany(eventsFor(['a', 'z'], 2));
    await reprise.drain();
    expect(tenants.groups.sort()).toEqual(['a', 'a', 'z', 'z']);
  });
});

describeEachStore('globalConcurrency', (store) => {
  it('counts the jobs of a process that has died until their leases end', async () => {
    const { reprise, worker, clock, engine } = await openInstance(store);
    const queue = reprise.queue('mail', { globalConcurrency: 2 });
    let runs = 0;
    queue.work(() => void runs++);
    await queue.addMany(range(5));
    await worker.claim('mail', 2);
    await reprise.drain();
    expect(runs).toBe(0);
    clock.skip(LEASE_MS);
    await engine.recoverLeases();
    await reprise.drain();
    expect(runs).toBe(5);
  });
});

describeEachAddressableStore('Running jobs', (store) => {
  it.each([
    ['each group', { groups: { by: 'tenant', concurrency: 2 } }, { all: 6, group: 2 }],
    ['a queue', { globalConcurrency: 3 }, { all: 3, group: 3 }],
    ['a queue with groups', { globalConcurrency: 3, groups: { by: 'tenant', concurrency: 2 } }, { all: 3, group: 2 }],
  ])('of %s stay within the limit across processes, and reach it', async (_, options, limits) => {
    const { database, reprise } = await openFresh(store);
    const running: (string | undefined)[] = [];
    const most = { all: 0, group: 0 };
    const full = gate();
    const handler = async ({ payload: { tenant } }: Job<Event>) => {
      most.all = Math.max(most.all, running.push(tenant));
      most.group = Math.max(most.group, running.filter((each) => each === tenant).length);
      if (most.all === limits.all) full.open();
      await full.opened;
      await sleep(2);
      running.splice(running.indexOf(tenant), 1);
    };
    await reprise.queue('hooks', options).addMany(eventsFor(['a', 'b', 'c'], 20));
    for (const _ of range(3)) (await openReprise(database)).queue<Event>('hooks', options).work(handler);
    await waitForCounts(reprise, { succeeded: 60 });
    expect(most.all).toBe(limits.all);
    expect(most.group).toBeLessThanOrEqual(limits.group);
  });

  it('share the slots evenly, leave the last quarter to other groups, and cause no claims while they hang', async () => {
    let claims = 0;
    const { reprise } = await openIntercepted(await store.create(), ({ kinds, run }) => {
      if (kinds.includes('claim')) claims++;
      return run();
    });
    const queue = reprise.queue<Event>('hooks', { groups: { by: 'tenant' }, concurrency: 16 });
    await queue.addMany(eventsFor(['a', 'b', 'c'], 100));
    const hanging: (string | null)[] = [];
    queue.work((job) => (job.group === 'quiet' ? undefined : hanging.push(job.group) && untilAborted(job)));
    await waitFor(() => expect(hanging).toHaveLength(12));
    const claimsWhenFull = claims;
    await sleep(500);
    expect(claims).toBe(claimsWhenFull);
    await queue.addMany(eventsFor(['quiet'], 20));
    await waitForCounts(reprise, { succeeded: 20 });
    expect(hanging.sort().join('')).toBe('aaaabbbbcccc');
  });
});
