import { expect, it } from 'vitest';
import { describeEachStore } from '../../support/stores.ts';
import { HOUR, idsOf, openInstance, range, refusal } from '../instance.ts';
import { EVERY_SITUATION, jobIn, jobsInEverySituation, watchRuns } from '../situations.ts';

describeEachStore('Keys', (store) => {
  it.each([{ key: 'k' }, { idempotencyKey: 'k' }])('makes one job of 20 adds at once with %o', async (options) => {
    const first = await openInstance(store);
    const clients = [first, ...(await Promise.all(range(4).map(() => first.another())))];
    const added = await Promise.all(
      clients.flatMap(({ reprise }) => range(4).map(() => reprise.queue('mail').add(1, options))),
    );
    expect(new Set(idsOf(added)).size).toBe(1);
    expect(added.filter(({ duplicate }) => duplicate)).toHaveLength(19);
    expect(await first.dlq.stats()).toMatchObject({ queued: 1 });
  });

  it('holds a key only while its job is queued, running or on its retry schedule', async () => {
    const instance = await openInstance(store);
    const ids = await jobsInEverySituation(instance, { key: 'k' });
    const holding: string[] = [];
    for (const situation of EVERY_SITUATION) {
      const { id, duplicate } = await instance.reprise.queue(situation).add(2, { key: 'k' });
      expect(id === ids[situation], situation).toBe(duplicate);
      if (duplicate) holding.push(situation);
    }
    expect(holding).toEqual(['queued', 'running', 'retrying', 'retrying in flight']);
  });

  it('holds a key for keyFor, whatever the status', async () => {
    const instance = await openInstance(store);
    const ids = await jobsInEverySituation(instance, { key: 'k', keyFor: '2h' });
    const addAgain = (queue: string) => instance.reprise.queue(queue).add(2, { key: 'k' });
    await instance.reprise.advance(2 * HOUR - 1);
    for (const situation of EVERY_SITUATION) {
      expect(await addAgain(situation)).toEqual({ id: ids[situation], duplicate: true });
    }
    instance.clock.skip(1);
    expect(await addAgain('succeeded')).toMatchObject({ duplicate: false });
    expect(await addAgain('queued')).toMatchObject({ duplicate: true });
  });

  it('keeps the key of a job that waits for weeks', async () => {
    const { reprise } = await openInstance(store);
    const { id } = await reprise.queue('mail').add(1, { key: 'k' });
    await reprise.advance('30d');
    expect(await reprise.queue('mail').add(2, { key: 'k' })).toEqual({ id, duplicate: true });
  });

  it('replays an entry whose key a newer job has taken', async () => {
    const instance = await openInstance(store);
    const old = await jobIn(instance, 'pending', { key: 'k' });
    const queue = instance.reprise.queue('pending');
    const newer = await queue.add(2, { key: 'k', delay: '1h' });
    await instance.dlq.replay(old.id);
    const runs = watchRuns(instance, 'pending');
    await instance.reprise.drain();
    expect(idsOf(runs)).toEqual([old.id]);
    expect(await queue.add(3, { key: 'k' })).toEqual({ id: newer.id, duplicate: true });
  });

  it('deduplicates within a list, and compares keys exactly', async () => {
    const { reprise } = await openInstance(store);
    const keys = ['a', 'A', 'a ', '1', '01', undefined, undefined, 'a'];
    const added = await reprise.queue<number>('mail').addMany(range(8), { key: (index) => keys[index] });
    expect(added.map(({ duplicate }) => duplicate)).toEqual([...Array(7).fill(false), true]);
    expect(added[7]?.id).toBe(added[0]?.id);
  });

  it('answers a repeated idempotent call with the same ids for 24 hours', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail');
    queue.work(() => {});
    const add = (payloads = [1, 2, 3]) => queue.addMany(payloads, { idempotencyKey: 'k' });
    const ids = idsOf(await add());
    await reprise.advance(24 * HOUR - 1);
    expect(await add()).toEqual(ids.map((id) => ({ id, duplicate: true })));
    await expect(add([1, 23])).rejects.toMatchObject(refusal('key_reused'));
    expect(await dlq.jobs()).toMatchObject({ total: 3 });
    await reprise.advance(1);
    expect(await add([4])).toMatchObject([{ duplicate: false }]);
  });

  it('records failed work once under a key', async () => {
    const { reprise, dlq } = await openInstance(store);
    const report = () => reprise.queue('mail').addFailed(1, 'Down', { idempotencyKey: 'k' });
    const { id } = await report();
    expect(await report()).toEqual({ id, duplicate: true });
    expect(await dlq.get(id)).toMatchObject({ attempts: 1 });
    expect(await dlq.stats()).toMatchObject({ total: 1 });
  });
});
