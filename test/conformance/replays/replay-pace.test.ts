import { expect, it } from 'vitest';
import { describeEachStore, type TestStore } from '../../support/stores.ts';
import { idsOf, openInstance, range, START } from '../instance.ts';
import { addEntries, watchRuns } from '../situations.ts';

async function startReplay(store: TestStore, count: number, rate?: number) {
  const instance = await openInstance(store);
  const ids = await addEntries(instance, 'mail', count);
  const { replayId } = await instance.dlq.as('on-call').replayMatching({ confirmCount: count, rate });
  return { ...instance, ids, replayId: replayId ?? '', runs: watchRuns(instance, 'mail') };
}

/** The most runs in any one second. */
function peak(runs: readonly { at: number }[]) {
  return Math.max(...runs.map((first) => runs.filter(({ at }) => at >= first.at && at < first.at + 1000).length));
}

describeEachStore('The pace of a bulk replay', (store) => {
  it.each([
    [undefined, 150, 100],
    [4, 10, 4],
    [0.5, 3, 1],
    [50, 75, 50],
    [65, 100, 65],
  ])('at the rate %s, sends %i entries oldest first and at most %i in any second', async (rate, count, most) => {
    const { reprise, dlq, ids, runs } = await startReplay(store, count, rate);
    await reprise.advance('1m');
    expect(idsOf(runs)).toEqual(ids);
    // Entries go in slices of 50 ms, and a second can end just inside one.
    expect(peak(runs)).toBeLessThanOrEqual(Math.floor(most * 1.05));
    expect((runs.at(-1)?.at ?? 0) - START).toBeLessThanOrEqual((1050 * count) / (rate ?? 100));
    expect(await dlq.get(ids[0] ?? '')).toMatchObject({
      status: 'resolved',
      history: [{ trigger: 'first' }, { trigger: 'replay', actor: 'on-call' }],
    });
  });

  it('makes up no time after a pause', async () => {
    const { reprise, dlq, runs } = await startReplay(store, 12, 2);
    await reprise.advance('1s');
    await dlq.pauseQueue('mail');
    await reprise.advance('1h');
    expect(runs).toHaveLength(3);
    await dlq.resumeQueue('mail');
    await reprise.advance('1m');
    expect([runs.length, peak(runs)]).toEqual([12, 2]);
  });

  it('makes up no time after a restart', async () => {
    const { reprise, clock, another, runs } = await startReplay(store, 12, 2);
    await reprise.advance('1s');
    await reprise.close();
    clock.skip('1h');
    const next = await another();
    const later = watchRuns(next, 'mail');
    await next.reprise.advance('1m');
    expect([runs.length, later.length, peak(later)]).toEqual([3, 9, 2]);
  });

  it('keeps one rate across processes', async () => {
    const { reprise, clock, another, runs } = await startReplay(store, 12, 2);
    const other = await another();
    const otherRuns = watchRuns(other, 'mail');
    for (const second of range(4)) {
      await Promise.all([reprise.drain(), other.reprise.drain()]);
      expect(runs.length + otherRuns.length).toBe(second + 1);
      clock.skip('500ms');
    }
  });

  it('keeps its rate for entries that join it, also after it has run dry', async () => {
    const instance = await startReplay(store, 2, 1);
    const { reprise, dlq, replayId, runs } = instance;
    await reprise.advance('1m');
    await addEntries(instance, 'mail', 4);
    await dlq.replayMatching({ confirmCount: 4, replayId });
    await reprise.advance('1m');
    expect([runs.length, peak(runs)]).toEqual([6, 1]);
  });

  it('goes behind live work, and leaves out entries discarded or removed before their turn', async () => {
    const { reprise, dlq, ids, runs } = await startReplay(store, 4, 1);
    const live = await reprise.queue('mail').addMany(range(30), { priority: 'low' });
    await dlq.discardMany(ids.slice(1, 2));
    await dlq.removeMany(ids.slice(2, 3));
    await reprise.advance('1m');
    // The first claim is of 20, and has room for the one entry that has been released.
    expect(idsOf(runs)).toEqual([...idsOf(live).toSpliced(19, 0, ids[0]), ids[3]]);
  });

  it('is not held up by entries in a queue that is paused or has no worker', async () => {
    const instance = await openInstance(store);
    for (const queue of ['unserved', 'paused', 'mail']) await addEntries(instance, queue, 3);
    await instance.dlq.pauseQueue('paused');
    for (const queue of ['paused', 'mail']) watchRuns(instance, queue);
    await instance.dlq.replayMatching({ confirmCount: 9 });
    await instance.reprise.advance('1s');
    expect(await instance.dlq.stats({ queue: 'mail' })).toMatchObject({ resolved: 3 });
    expect(await instance.dlq.stats()).toMatchObject({ retrying: 6 });
  });
});
