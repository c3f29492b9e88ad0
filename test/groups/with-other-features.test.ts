import { expect, it } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { HOUR, openInstance, range } from '../conformance/instance.ts';
import { SENDERS } from '../inbound/senders.ts';
import { openPullQueue, payloadsOf } from '../pull/pull-worker.ts';
import { openFresh, waitForJob } from '../support/live-reprise.ts';
import { MemoryBroker } from '../support/memory-broker.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeEachAddressableStore, describeEachStore } from '../support/stores.ts';
import { eventsFor, openTenants, tenantNames } from './tenants.ts';

const BY_PATHS = { groups: { by: 'tenant', concurrency: 1 }, order: { by: 'order' } };
const REFUSED = { message: 'Refused', permanent: true };

describeEachStore('A queue with groups and order', (store) => {
  it('resumes a patched replay in its old group and key, once the group is resumed, and then runs the rest', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue<{ n: number; [field: string]: unknown }>('hooks', { ...BY_PATHS, resume: true });
    const steps: string[] = [];
    queue.work(async (job) => {
      const { n, bad } = job.payload;
      await job.step('charge', () => steps.push(`charge ${n}`));
      if (bad) throw new PermanentError('Refused');
      await job.step('mail', () => steps.push(`mail ${n} ${job.group} ${job.orderKey}`));
    });
    await queue.addMany(range(2).map((n) => ({ tenant: 'acme', order: 7, n, bad: n === 0 })));
    await reprise.advance(HOUR);
    await dlq.pauseGroup('hooks', 'acme');
    await dlq.replayMatching({ confirmCount: 1, patch: { bad: false, tenant: 'other', order: 8 } });
    await reprise.advance(HOUR);
    expect(steps).toEqual(['charge 0']);
    await dlq.resumeGroup('hooks', 'acme');
    await reprise.advance(HOUR);
    expect(steps).toEqual(['charge 0', 'mail 0 acme 7', 'charge 1', 'mail 1 acme 7']);
  });

  it('lets a key go when only its dead letter is erased', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue<{ n: number; [field: string]: unknown }>('hooks', BY_PATHS);
    const ran: number[] = [];
    queue.work(({ payload }) => void ran.push(payload.n));
    await queue.addFailed({ tenant: 'acme', order: 7, n: 0, user_id: 'leaver' }, REFUSED);
    await queue.addMany([1, 2].map((n) => ({ tenant: 'acme', order: 7, n })));
    await reprise.advance(HOUR);
    expect(await dlq.blockedKeys('hooks')).toMatchObject({ items: [{ waiting: 2 }] });
    await dlq.erase({ filter: { q: 'leaver' }, confirmCount: 1 });
    await reprise.advance(0);
    expect([ran, (await dlq.blockedKeys('hooks')).total]).toEqual([[1, 2], 0]);
  });

  it('holds an inbound webhook with a bad key in its paused group, and orders one with a bad group', async () => {
    const secret = 'a-secret-of-the-sender';
    const { dlq, here } = await openPullQueue(store, {
      groups: { by: 'tenant' },
      order: { by: 'order' },
      inbound: { verify: 'github', secret },
    });
    await dlq.pauseGroup('work', 'acme');
    const events = [{ tenant: 'acme', order: '' }, ...range(2).map((n) => ({ tenant: {}, order: 7, n }))];
    for (const [id, body] of events.map((event) => JSON.stringify(event)).entries())
      await here.post('/v1/inbound/work', body, await SENDERS.github.sign(secret, body, `id-${id}`));
    expect(payloadsOf(await here.claim())).toEqual([events[1]]);
    await dlq.resumeGroup('work', 'acme');
    expect(await here.claim()).toMatchObject([{ group: 'acme', order_key: null }]);
  });

  it("keeps the group of a pipeline's event that has a bad key", async () => {
    const { reprise, dlq } = await openInstance(store);
    reprise.queue('hooks', { groups: { by: 'userId' }, order: { by: 'properties.order' } });
    const pipeline = reprise.pipeline('shop', { destinations: ['hooks'] });
    await pipeline.send({ type: 'track', event: 'Paid', userId: 'acme', properties: { order: [] } });
    const { events } = await dlq.search({ group: 'acme' });
    expect(events).toMatchObject([{ error: expect.stringContaining('bad order key') }]);
  });

  it("is not overdue for a paused or failing group, and so still tells of the others' wait", async () => {
    const { reprise, queue, tenants, dlq, clock } = await openTenants(store, {
      breaker: { cooldown: '1d' },
      retry: { delays: ['1d'] },
      concurrency: 1,
    });
    const { url, requests } = await startReceiver();
    reprise.channel('ops', { webhook: { url }, events: ['overdue'], gather: 0 });
    await dlq.pauseGroup('hooks', null);
    tenants.down.add('down');
    await queue.addMany([{}, ...eventsFor(['down'], 15)]);
    await reprise.advance('20m');
    expect([requests.length, (await dlq.queue('hooks')).oldestDueAt]).toEqual([0, null]);
    expect((await dlq.audit({ action: 'pause_group' })).items).toMatchObject([{ message: 'The jobs with no group.' }]);

    await queue.pause();
    const addedAt = new Date(clock.now());
    await queue.add({ tenant: 't0' }, { priority: 'low' });
    await reprise.advance('20m');
    await queue.addMany(eventsFor(tenantNames(3), 1));
    expect([requests.length, (await dlq.queue('hooks')).oldestDueAt]).toEqual([1, addedAt]);
  });

  it('runs other keys beside a long blocked one, in which a job of high priority does not overtake', async () => {
    const { reprise, queue, tenants, dlq } = await openTenants(store, { order: true });
    const placement = { group: 'acme', orderKey: 'blocked' };
    const dead = await queue.addFailed({ n: -1 }, REFUSED, placement);
    await queue.addMany(eventsFor(['acme'], 3000), placement);
    const urgent = await queue.add({ n: 3000 }, { ...placement, priority: 'high' });
    await queue.addMany([{ n: 1 }, { n: 2 }], { ...placement, orderKey: 'other', priority: 'low' });
    await reprise.advance(0);
    expect(tenants.calls.map(({ n }) => n)).toEqual([1, 2]);
    expect(await reprise.job(urgent.id)).toMatchObject({ held: 'blocked', blockedBy: dead.id });
    expect(await dlq.blockedKeys('hooks')).toMatchObject({ items: [{ waiting: 3001 }] });
  });

  it('refuses a schedule whose payload has a bad group', async () => {
    const { reprise } = await openInstance(store);
    reprise.queue('hooks', BY_PATHS);
    const declaring = reprise.schedule('daily', { queue: 'hooks', cron: '0 0 * * *', payload: { tenant: true } });
    await expect(declaring).rejects.toThrow('bad group: tenant must be a string or a number');
  });
});

describeEachAddressableStore("A bridge's queue", (store) => {
  it('refuses groups and order, and still keeps the order of jobs that are added with a key', async () => {
    const { reprise } = await openFresh(store);
    const broker = new MemoryBroker();
    const bridge = broker.bridge({ knowsOutcomes: true });
    for (const option of ['groups', 'order'])
      expect(() => reprise.queue('q', { bridge, [option]: true })).toThrow(`${option}: does not apply to a bridge`);
    const [first, second] = await reprise.queue('q', { bridge }).addMany([1, 2], { group: 'acme', orderKey: 'k' });
    await waitForJob(reprise, first.id, { settling: true });
    expect(await reprise.job(second.id)).toMatchObject({ held: 'order', waitsFor: first.id });
    expect(broker.sent).toHaveLength(1);
    for (const id of ['sent-1', 'sent-2']) broker.outcomes.set(id, 'succeeded');
    await waitForJob(reprise, second.id, { status: 'succeeded' });
    expect(broker.sent.map(({ job }) => job.id)).toEqual([first.id, second.id]);
  });
});
