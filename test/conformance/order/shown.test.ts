import { expect, it } from 'vitest';
import { PermanentError, type QueueOptions } from '../../../src/index.ts';
import { describeEachStore, type TestStore } from '../../support/stores.ts';
import { HOUR, idsOf, openInstance, range, refusal } from '../instance.ts';

interface Event {
  tenant?: string;
  order?: string;
  n: number;
  bad?: boolean;
}

/** An event fails for good while it is `bad`, or while its number is in `broken`. */
async function openHooks(store: TestStore, options: QueueOptions = {}) {
  const instance = await openInstance(store);
  const settings = { groups: { by: 'tenant' }, order: { by: 'order' }, retry: { delays: ['1m'] }, ...options };
  const queue = instance.reprise.queue<Event>('hooks', settings as never);
  const runs: number[] = [];
  const broken = new Set<number>();
  queue.work(({ payload }) => {
    runs.push(payload.n);
    if (payload.bad || broken.has(payload.n)) throw new PermanentError('Refused');
  });
  const ran = async (wait = 0) => {
    await instance.reprise.advance(wait);
    return runs.splice(0);
  };
  const add = async (...numbers: number[]) => idsOf(await queue.addMany(numbers.map(eventOf)));
  const addDead = async (event: Event) => (await queue.addFailed(event, { message: 'Refused', permanent: true })).id;
  return { ...instance, queue, broken, ran, add, addDead };
}

const eventOf = (n: number) => ({ tenant: 'acme', order: 'o-1', n });

describeEachStore('What users see of groups and order', (store) => {
  it('takes each group and key of addMany from a function, then from the payload', async () => {
    const { dlq, queue } = await openHooks(store);
    const events = [{ n: 1 }, { n: 2, tenant: 'acme', order: 'x' }];
    const options = { group: ({ n }) => (n === 1 ? 7 : null), orderKey: ({ n }) => `k${n}`, idempotencyKey: 'once' };
    await queue.addMany(events, options);
    await expect(queue.addMany(events, { ...options, group: () => 8 })).rejects.toMatchObject(refusal('key_reused'));
    await expect(queue.addMany(events, { group: () => ({}) })).rejects.toThrow(/groups.*must be a string or a number/);
    expect((await dlq.jobs()).items).toMatchObject([
      { group: 'acme', orderKey: 'k2' },
      { group: '7', orderKey: 'k1' },
    ]);
  });

  it('filters entries, causes, jobs and queued jobs, and names both in events', async () => {
    const { reprise, dlq, queue, ran } = await openHooks(store);
    const events: object[] = [];
    reprise.on('pending', (event) => events.push(event));
    const of = (tenant: string, order?: string) => ({ tenant, order, n: 0, bad: true });
    const ids = idsOf(await queue.addMany([of('acme', '1'), of('acme'), of('globex', '1'), of('acme', '1')]));
    await queue.add(of('globex', '1'));
    await ran();
    expect(events).toContainEqual(expect.objectContaining({ id: ids[0], group: 'acme', orderKey: '1' }));
    expect(await dlq.search({ group: 'acme', orderKey: 1 })).toMatchObject({
      total: 1,
      events: [{ id: ids[0], group: 'acme', orderKey: '1' }],
    });
    expect((await dlq.search({ group: 'acme', status: 'all', where: 'n=0' })).total).toBe(2);
    expect((await dlq.causes({ group: 'globex' })).items).toMatchObject([{ count: 1 }]);
    expect((await dlq.export({ orderKey: '1' })).total).toBe(2);
    expect((await dlq.jobs({ group: 'acme' })).total).toBe(3);
    await dlq.discardMatching({ filter: { status: 'queued', group: 'acme' }, confirmCount: 1 });
    expect(idsOf((await dlq.search({ status: 'discarded' })).events)).toEqual([ids[3]]);
  });

  it('links a dead letter and the jobs behind it', async () => {
    const { reprise, dlq, add, broken, ran } = await openHooks(store);
    broken.add(0);
    const [first, ...rest] = await add(...range(13));
    await ran();
    expect((await dlq.get(first))?.blocking).toEqual({ count: 12, ids: rest.slice(0, 10) });
    expect(await reprise.job(rest[5])).toMatchObject({ held: 'blocked', blockedBy: first });
    expect((await dlq.jobs({ status: 'queued' })).items.map((job) => job.blockedBy)).toEqual(rest.map(() => first));
    expect(await dlq.blockedKeys('hooks')).toEqual({
      items: [{ group: 'acme', orderKey: 'o-1', blockedBy: first, waiting: 12 }],
      total: 1,
    });
    await dlq.replay(first);
    expect(await reprise.job(rest[5])).toMatchObject({ held: 'order', waitsFor: first });
    expect(await dlq.get(first)).not.toHaveProperty('blocking');
    expect((await dlq.blockedKeys('hooks')).total).toBe(0);
  });

  it('shows nothing as blocked on a queue that skips dead letters', async () => {
    const { reprise, dlq, queue, addDead } = await openHooks(store, { order: { by: 'order', onDeadLetter: 'skip' } });
    const dead = await addDead(eventOf(1));
    const { id } = await queue.add(eventOf(2), { delay: '1h' });
    expect(await dlq.get(dead)).not.toHaveProperty('blocking');
    expect(await reprise.job(id)).not.toHaveProperty('held');
  });

  it("says when a job waits for its group's pause, rate limit or breaker", async () => {
    const { reprise, dlq, queue, ran } = await openHooks(store, { groups: { rateLimit: { max: 1, per: '1h' } } });
    await dlq.pauseGroup('hooks', null);
    const paused = await queue.add({ n: 0 });
    const [, limited] = await queue.addMany([{ n: 1 }, { n: 2 }], { group: 'acme' });
    expect(await ran()).toEqual([1]);
    expect((await reprise.job(paused.id))?.held).toBe('group_paused');
    expect((await reprise.job(limited.id))?.held).toBe('group_rate_limit');

    const down = reprise.queue('down', { groups: true, breaker: true, concurrency: 1 });
    down.work(() => Promise.reject(Object.assign(new Error('Refused'), { code: 'ECONNREFUSED' })));
    const jobs = await down.addMany(range(40), { group: 'acme' });
    await ran();
    expect((await reprise.job(jobs[39].id))?.held).toBe('group_breaker');
  });

  it('counts the entries that a bulk replay left behind an earlier dead letter', async () => {
    const { dlq, addDead, ran } = await openHooks(store);
    const [first, second] = [await addDead(eventOf(1)), await addDead(eventOf(2)), await addDead(eventOf(3))];
    const { replayId } = await dlq.replayMatching({ filter: { where: 'n>1' }, confirmCount: 2 });
    expect(await ran(HOUR)).toEqual([]);
    expect(await dlq.getReplay(replayId as string)).toMatchObject({ status: 'finished', returned: 2, blocked: 2 });
    expect(await dlq.get(second)).toMatchObject({ status: 'pending', blockedBy: first });
  });

  it('keeps the order in a bulk replay with a patch', async () => {
    const { dlq, add, addDead, ran } = await openHooks(store);
    for (const n of range(4)) await addDead({ ...eventOf(n), bad: true });
    await add(4, 5);
    await dlq.replayMatching({ confirmCount: 4, patch: { bad: false, tenant: 'other', order: 'other' } });
    expect(await ran(HOUR)).toEqual(range(6));
    expect((await dlq.jobs({ group: 'acme', orderKey: 'o-1' })).total).toBe(6);
  });

  it('sends nothing behind an entry that the patch rejects', async () => {
    const { dlq, addDead, ran } = await openHooks(store);
    for (const n of range(4)) await addDead(n === 1 ? eventOf(n) : { ...eventOf(n), bad: true });
    const { replayId } = await dlq.replayMatching({ confirmCount: 4, patch: [{ op: 'remove', path: '/bad' }] });
    expect(await ran(HOUR)).toEqual([0]);
    expect(await dlq.getReplay(replayId as string)).toMatchObject({ resolved: 1, rejected: 1, blocked: 2 });
  });

  it('lets an automatic replay unblock a key', async () => {
    const { queue, add, addDead, ran } = await openHooks(store, {
      autoReplay: { after: '10m' },
      retry: { maxRetries: 0 },
    });
    for (const n of range(3)) await queue.addFailed(eventOf(n), { message: 'Down', code: 503 });
    await add(3, 4);
    await addDead({ tenant: 'acme', order: 'o-2', n: 9, bad: true });
    expect(await ran()).toEqual([]);
    await queue.add({ n: 8 });
    expect((await ran(HOUR)).filter((n) => n < 8)).toEqual(range(5));
  });

  it('imports entries before local jobs and in their own order, in any division into requests', async () => {
    const exportOf = async ({ dlq }: Awaited<ReturnType<typeof openHooks>>) => {
      const entries = [];
      for await (const entry of await dlq.export()) entries.push(entry);
      return entries;
    };
    const [first, second, third] = [await openHooks(store), await openHooks(store), await openHooks(store)];
    await first.queue.addMany(
      range(50).map((n) => ({ n, order: 'other' })),
      { delay: '1d' },
    );
    for (const n of range(3)) await first.addDead(eventOf(n));
    await second.addDead(eventOf(3));
    for (const entry of (await exportOf(first)).reverse()) await second.dlq.import([entry]);
    const [local] = await third.add(4);
    const entries = await exportOf(second);
    await expect(third.dlq.import([{ ...entries[0], orderPosition: undefined }])).rejects.toThrow(/no order position/);
    await third.dlq.import(entries);
    expect(await third.ran()).toEqual([]);
    expect((await third.reprise.job(local))?.held).toBe('blocked');
    await third.dlq.replayMatching({ filter: { group: 'acme' }, confirmCount: 4 });
    expect(await third.ran(HOUR)).toEqual(range(5));
  });
});
