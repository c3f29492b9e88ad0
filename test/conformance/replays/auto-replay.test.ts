import { expect, test } from 'vitest';
import { PermanentError, type QueueOptions } from '../../../src/index.ts';
import { describeEachStore, type TestStore } from '../../support/stores.ts';
import { type Instance, MINUTE, openInstance, range, START } from '../instance.ts';

/** A queue whose jobs have all become dead letters at `START`. */
async function outage(store: TestStore, count: number, options: QueueOptions = {}) {
  const instance = await openInstance(store);
  const receiver = { error: new Error('Down') as Error | null, calls: 0 };
  const serve = ({ reprise }: Instance) => {
    const queue = reprise.queue('hooks', { retry: { maxRetries: 0 }, autoReplay: true, ...options });
    queue.work(() => {
      receiver.calls++;
      if (receiver.error) throw receiver.error;
    });
    return queue;
  };
  const queue = serve(instance);
  const added = await queue.addMany(range(count));
  await instance.reprise.drain();
  receiver.calls = 0;
  /** The minutes from `START` to the next try of the largest cause. */
  const nextTry = async () => {
    const at = (await instance.dlq.causes()).items[0]?.nextAutoReplayAt;
    return at ? Math.round((at.getTime() - START) / MINUTE) : null;
  };
  return { ...instance, instance, queue, receiver, serve, nextTry, ids: added.map(({ id }) => id) };
}

describeEachStore('autoReplay', (store) => {
  test('waits from the newest dead letter, doubles the wait after a halt, and recovers', async () => {
    const { reprise, dlq, queue, receiver, nextTry } = await outage(store, 5, { autoReplay: { canary: 2 } });
    expect((await dlq.queue('hooks')).autoReplay).toEqual({ afterMs: 10 * MINUTE, rate: 100, canary: 2, tries: 5 });
    expect(await nextTry()).toBe(10);
    await reprise.advance('5m');
    await queue.add(5);
    await reprise.advance('9m');
    expect([await nextTry(), receiver.calls]).toEqual([15, 1]);
    await reprise.advance('2m');
    expect([await nextTry(), receiver.calls]).toEqual([35, 3]);
    await reprise.advance('20m');
    expect([await nextTry(), receiver.calls]).toEqual([75, 5]);
    receiver.error = null;
    await reprise.advance('40m');
    expect((await dlq.replays()).items).toMatchObject([
      { actor: 'reprise', status: 'finished', resolved: 6 },
      { status: 'halted' },
      { status: 'halted' },
    ]);
    receiver.error = new Error('Down');
    await queue.add(6);
    await reprise.drain();
    expect(await nextTry()).toBe(86);
  });

  test('replays an entry at most `tries` times, whatever its cause', async () => {
    const { reprise, receiver, nextTry } = await outage(store, 1, { autoReplay: { tries: 2 } });
    for (const message of ['Timed out', 'Refused', 'Broken']) {
      receiver.error = new Error(message);
      await reprise.advance('11m');
    }
    expect([await nextTry(), receiver.calls]).toEqual([null, 2]);
  });

  test('leaves permanent failures, scheduled runs, and entries that an operator has acted on', async () => {
    const { reprise, dlq, queue, receiver, ids } = await outage(store, 3);
    await dlq.discard(ids[0]);
    await dlq.restore(ids[0]);
    await dlq.replay(ids[1]);
    await queue.addFailed(3, new PermanentError('Down'));
    await reprise.schedules.create({ name: 'yearly', queue: 'hooks', cron: '0 0 1 1 *', retries: 0 });
    await reprise.schedules.run('yearly');
    await reprise.drain();
    receiver.error = null;
    await reprise.advance('30m');
    expect(await dlq.stats()).toMatchObject({ pending: 4, resolved: 1 });
    expect((await dlq.get(ids[2]))?.status).toBe('resolved');
  });

  test('leaves entries past their ttl', async () => {
    const { reprise, dlq, nextTry } = await outage(store, 1, { retry: { maxRetries: 0, ttl: '5m' } });
    expect(await nextTry()).toBe(null);
    await reprise.advance('30m');
    expect((await dlq.replays()).total).toBe(0);
  });

  test('waits while the queue is paused, and does not repeat a replay that was cancelled', async () => {
    const { reprise, dlq, receiver } = await outage(store, 3, { autoReplay: { rate: 0.01 } });
    receiver.error = null;
    await dlq.pauseQueue('hooks');
    await reprise.advance('30m');
    expect((await dlq.replays()).total).toBe(0);
    await dlq.resumeQueue('hooks');
    await reprise.drain();
    await dlq.cancelReplay((await dlq.replays()).items[0].id);
    await reprise.advance('30m');
    expect(await dlq.stats()).toMatchObject({ pending: 2, resolved: 1 });
  });

  test('is started once by processes that tick together', async () => {
    const { instance, dlq, clock, receiver, serve } = await outage(store, 20);
    const all = [instance, await instance.another(), await instance.another()];
    for (const other of all.slice(1)) serve(other);
    receiver.error = null;
    clock.skip('10m');
    await Promise.all(all.map(({ reprise }) => reprise.tick()));
    await instance.reprise.advance('5s');
    expect((await dlq.replays()).items).toMatchObject([{ total: 20, resolved: 20 }]);
    expect(receiver.calls).toBe(20);
  });
});
