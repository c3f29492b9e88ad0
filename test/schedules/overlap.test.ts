import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { idsOf, refusal } from '../conformance/instance.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';
import { failingNightly, runStatuses } from './watched.ts';

describeEachAddressableStore("A schedule's runs", (store) => {
  it('skip their ticks, on one line, while a run retries, and the third skip is told once', async () => {
    const { reprise, schedules, box, worker } = await failingNightly(store, { cron: '* * * * *' });
    await reprise.advance('190s');
    expect(box.mails).toEqual([]);
    await expect(schedules.run('nightly')).rejects.toMatchObject(refusal('run_unfinished'));
    worker.fails = false;
    await reprise.advance('5m');
    expect(await runStatuses(reprise, 'nightly')).toEqual(['succeeded', 'skipped', 'succeeded']);
    expect((await schedules.history('nightly')).items[1]).toMatchObject({ attempt: null, run: { skipped: 6 } });
    expect(box.subjects()).toEqual(['The schedule nightly is skipping its runs']);
  });

  it('go on once an unfinished one is discarded, which is no failure', async () => {
    const { reprise, schedules, dlq } = await failingNightly(store);
    const { jobId } = await schedules.run('nightly');
    await reprise.drain();
    await dlq.discard(jobId);
    expect(await schedules.run('nightly')).toMatchObject({ failures: 0 });
    expect(await runStatuses(reprise, 'nightly')).toEqual(['discarded', 'queued']);
  });

  it('are started once by two operators who ask together', async () => {
    const { schedules, another } = await failingNightly(store);
    const other = (await another()).reprise.schedules;
    const results = await Promise.allSettled([schedules.run('nightly'), other.run('nightly')]);
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  });

  it.each([false, true])('follow each other at once when many are replayed (failing again: %s)', async (fails) => {
    const { reprise, dlq, clock, another } = await failingNightly(store, { retries: 0, notify: [] });
    await reprise.advance('4d');
    const replaying = async () => (await dlq.search({ status: 'replaying' })).events;
    const other = (await another()).reprise;
    let runs = 0;
    other.queue('imports').work(async () => {
      // A turn is passed only to a replay that is known to wait.
      if (runs++ === 0)
        await waitFor(async () =>
          expect((await replaying()).filter(({ nextRetryAt }) => Number(nextRetryAt) > clock.now())).toHaveLength(3),
        );
      if (fails) throw new Error('The share is offline');
    });
    await dlq.replayMany(idsOf((await dlq.search()).events));
    await other.drain();
    expect([runs, await dlq.stats()]).toMatchObject([4, { replaying: 0, [fails ? 'pending' : 'resolved']: 4 }]);
  });

  it.each(['by id', 'in bulk'])('wait their turn, using no attempt, when old ones are replayed %s', async (how) => {
    const { reprise, schedules, dlq, another } = await failingNightly(store, { retries: 0 });
    await reprise.advance('3d');
    const ids = idsOf((await dlq.search()).events);
    const spans: string[] = [];
    const others = [await another(), await another()];
    for (const other of others) {
      other.reprise.queue('imports').work(async () => {
        spans.push('start');
        await sleep(20);
        spans.push('end');
      });
    }
    await schedules.run('nightly');
    await (how === 'by id' ? dlq.replayMany(ids) : dlq.replayMatching({ filter: {}, confirmCount: 3 }));
    while (spans.length < 8) {
      await Promise.all(others.map((other) => other.reprise.drain()));
      reprise.clock.skip('2s');
    }
    expect(spans.join(' ')).toBe('start end start end start end start end');
    for (const id of ids) expect(await dlq.get(id)).toMatchObject({ status: 'resolved', attempts: 2 });
  });
});
