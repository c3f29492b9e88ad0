import { expect, it } from 'vitest';
import { PermanentError, type QueueOptions, Snooze } from '../../../src/index.ts';
import { describeEachStore, type TestStore } from '../../support/stores.ts';
import { HOUR, idsOf, openInstance, range, refusal } from '../instance.ts';

/** A payload such as `a2` has the order key `a`. The jobs named in `broken` become dead letters. */
async function openOrders(store: TestStore, options: QueueOptions = {}) {
  const instance = await openInstance(store);
  const queue = instance.reprise.queue<string>('orders', { retry: { delays: ['1m'] }, ...options } as never);
  const runs: string[] = [];
  const broken = new Map<string, Error>();
  queue.work(({ payload }) => {
    runs.push(payload);
    const error = broken.get(payload);
    if (error) throw error;
  });
  const add = async (...names: string[]) => {
    const ids: string[] = [];
    for (const name of names) ids.push((await queue.add(name, { orderKey: name[0] })).id);
    return ids as [string, string, string, string];
  };
  const fail = (...names: string[]) => {
    for (const name of names) broken.set(name, new PermanentError('Refused'));
  };
  const ran = async (wait = 0) => {
    await instance.reprise.advance(wait);
    return runs.splice(0);
  };
  return { ...instance, queue, add, broken, fail, ran };
}

describeEachStore('Jobs with an order key', (store) => {
  it('wait for the retry of an earlier job, while other keys run', async () => {
    const { add, broken, ran } = await openOrders(store);
    broken.set('a1', new Error('Down'));
    await add('a1', 'a2', 'a3', 'b1');
    expect(await ran()).toEqual(['a1', 'b1']);
    broken.clear();
    expect(await ran(HOUR)).toEqual(['a1', 'a2', 'a3']);
  });

  it('wait for a snooze, and keep their order against delay and priority', async () => {
    const { queue, broken, ran } = await openOrders(store);
    await queue.add('late', { orderKey: 'k', delay: '1m', priority: 'low' });
    await queue.add('urgent', { orderKey: 'k', priority: 'high' });
    expect(await ran()).toEqual([]);
    broken.set('late', new Snooze('1h'));
    expect(await ran(HOUR)).toEqual(['late']);
    broken.clear();
    expect(await ran(HOUR)).toEqual(['late', 'urgent']);
  });

  it('are ordered within their group, and not at all without a key', async () => {
    const { queue, fail, ran } = await openOrders(store);
    fail('first');
    await queue.add('first', { group: 'acme', orderKey: 1 });
    await queue.add('same', { group: 'acme', orderKey: '1' });
    await queue.add('other group', { group: 'globex', orderKey: 1 });
    await queue.add('no group', { orderKey: 1 });
    await queue.add('no key', { group: 'acme' });
    expect((await ran()).sort()).toEqual(['first', 'no group', 'no key', 'other group']);
  });

  it('run in the order of their adds when processes use different blocks of ids', async () => {
    const { another, queue, ran } = await openOrders(store);
    const other = (await another()).reprise.queue('orders');
    for (const number of range(6)) await (number % 2 ? queue : other).add(`${number}`, { orderKey: 'k' });
    await other.addMany(['6', '7', '8'], { orderKey: 'k' });
    expect(await ran()).toEqual(range(9).map(String));
  });

  it('are held behind a dead letter until its replay succeeds', async () => {
    const { dlq, add, broken, fail, ran } = await openOrders(store);
    fail('a1');
    const [first] = await add('a1', 'a2', 'a3');
    expect(await ran(HOUR)).toEqual(['a1']);
    expect(await dlq.stats()).toMatchObject({
      held: 2,
      heldQueues: [{ queue: 'orders', reason: 'blocked', count: 2 }],
    });
    await add('a4');
    await dlq.replay(first);
    expect(await ran()).toEqual(['a1']);
    broken.clear();
    await dlq.replayMatching({ confirmCount: 1 });
    expect(await ran(HOUR)).toEqual(['a1', 'a2', 'a3', 'a4']);
    expect((await dlq.stats()).held).toBe(0);
  });

  it.each(['discard', 'remove'] as const)('are let go by a %s of the dead letter', async (action) => {
    const { dlq, add, fail, ran } = await openOrders(store);
    fail('a1');
    const [first] = await add('a1', 'a2', 'a3');
    await ran();
    await dlq[action](first);
    expect(await ran()).toEqual(['a2', 'a3']);
  });

  it('are blocked again when the discard is undone', async () => {
    const { dlq, add, fail, ran } = await openOrders(store);
    fail('a1');
    const [first] = await add('a1', 'a2');
    await ran();
    await dlq.discard(first);
    await dlq.undo(first);
    expect(await ran(HOUR)).toEqual([]);
  });

  it('go on in order when a job in the middle is discarded or removed', async () => {
    const { dlq, add, ran } = await openOrders(store);
    const [first, , third, fourth] = await add('a1', 'a2', 'a3', 'a4', 'a5');
    await dlq.discard(third);
    await dlq.remove(fourth);
    await dlq.remove(first);
    expect(await ran()).toEqual(['a2', 'a5']);
  });

  it('wait behind a failure that was reported from elsewhere', async () => {
    const { queue, add, ran } = await openOrders(store);
    await queue.addFailed('a1', { message: 'Down' }, { orderKey: 'a' });
    await queue.addFailed('b1', { message: 'Bad', permanent: true }, { orderKey: 'b' });
    await add('a2', 'b2');
    expect(await ran()).toEqual([]);
    expect(await ran(HOUR)).toEqual(['a1', 'a2']);
  });

  it('refuse the replay of a dead letter that has an earlier one, unless both are replayed', async () => {
    const { dlq, queue, ran } = await openOrders(store);
    const dead = (name: string) => queue.addFailed(name, { message: 'Bad', permanent: true }, { orderKey: 'a' });
    const [first, second] = idsOf([await dead('a1'), await dead('a2')]) as [string, string];
    await expect(dlq.replay(second)).rejects.toMatchObject({
      ...refusal('blocked'),
      message: expect.stringContaining(first),
    });
    await dlq.replayMany([second, first]);
    expect(await ran()).toEqual(['a1', 'a2']);
  });

  it('leave the rest of a key pending when an entry of a bulk replay fails again', async () => {
    const { dlq, queue, fail, ran } = await openOrders(store);
    for (const name of ['a1', 'a2', 'a3', 'a4', 'b1'])
      await queue.addFailed(name, { message: 'Bad', permanent: true }, { orderKey: name[0] });
    fail('a2');
    const { replayId } = await dlq.replayMatching({ confirmCount: 5, canary: 0 });
    expect((await ran(HOUR)).sort()).toEqual(['a1', 'a2', 'b1']);
    expect(await dlq.getReplay(replayId as string)).toMatchObject({ status: 'finished', resolved: 2, failed: 1 });
    expect(await dlq.stats()).toMatchObject({ pending: 3, retrying: 0 });
  });

  it('pass a dead letter on a queue that skips them, and are replayed earliest first', async () => {
    const { dlq, add, broken, ran } = await openOrders(store, { order: { onDeadLetter: 'skip' } });
    const names = range(8).map((number) => `a${number}`);
    for (const [index, name] of names.entries()) broken.set(name, new PermanentError(index % 2 ? 'Odd' : 'Even'));
    const [first, second] = await add(...names);
    expect(await ran()).toEqual(names);
    // These two now have the latest failures, by which a replay usually goes.
    for (const id of [second, first]) {
      await ran(1000);
      await dlq.replay(id);
    }
    await ran(1000);
    broken.clear();
    await dlq.replayMatching({ confirmCount: 8, canary: 2, rate: 1 });
    expect(await ran(HOUR)).toEqual(names);
  });

  it('let a replay go before a later job that waits for its retry', async () => {
    const { dlq, add, broken, fail, ran } = await openOrders(store, { order: { onDeadLetter: 'skip' } });
    fail('a1');
    broken.set('a2', new Error('Down'));
    const [first] = await add('a1', 'a2', 'a3');
    expect(await ran()).toEqual(['a1', 'a2']);
    broken.clear();
    await dlq.replay(first);
    expect(await ran()).toEqual(['a1']);
    expect(await ran(HOUR)).toEqual(['a2', 'a3']);
  });

  it('are let go when their queue is changed to skip dead letters', async () => {
    const { another, add, fail, ran } = await openOrders(store);
    fail('a1');
    await add('a1', 'a2');
    await ran();
    const { reprise } = await another();
    const runs: unknown[] = [];
    reprise.queue('orders', { order: { onDeadLetter: 'skip' } }).work(({ payload }) => void runs.push(payload));
    await reprise.drain();
    expect(runs).toEqual(['a2']);
  });

  it('do not start while a discarded attempt, a replay or a lost lease is still ahead', async () => {
    const { reprise, dlq, worker, engine, clock } = await openInstance(store);
    const queue = reprise.queue('orders', { order: { onDeadLetter: 'skip' } });
    const [first] = idsOf(await queue.addMany([1, 2, 3], { orderKey: 'k' })) as [string];
    const claimed = async () => {
      await reprise.drain();
      return worker.claim('orders');
    };
    const [running] = await claimed();
    await dlq.discard(first);
    expect(await claimed()).toEqual([]);
    await worker.abort(running as never);
    expect(await claimed()).toMatchObject([{ payload: '2' }]);
    clock.skip(HOUR);
    await engine.recoverLeases();
    const [again, ...others] = await claimed();
    expect([again?.payload, others]).toEqual(['2', []]);
    await dlq.replay(first);
    expect(await claimed()).toEqual([]);
    await worker.succeed(again as never);
    expect(await claimed()).toMatchObject([{ payload: '1' }]);
  });

  it('are counted as held when no worker serves their queue', async () => {
    const { reprise, dlq } = await openInstance(store);
    await reprise.queue('orders').addMany([1, 2, 3], { orderKey: 'k' });
    expect((await dlq.stats()).heldQueues).toMatchObject([{ reason: 'no_worker', count: 3 }]);
  });
});
