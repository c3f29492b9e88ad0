import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { numbers, openFresh, untilAborted } from '../support/live-reprise.ts';
import { CLEAN_EXIT, runScript } from '../support/script-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

describeEachAddressableStore('tick', (store) => {
  const open = async () => (await openFresh(store, { background: false })).reprise;

  it('stays for the turns of a rate limit', async () => {
    const reprise = await open();
    const queue = reprise.queue('work', { rateLimit: { max: 100, per: '1s' } });
    queue.work(() => {});
    await queue.addMany(numbers(30));
    expect(await reprise.tick({ budget: '50s' })).toEqual({ attempts: 30 });
  });

  it('runs nothing between ticks, and everything due during one', async () => {
    const reprise = await open();
    const queue = reprise.queue('work');
    const handler = vi.fn();
    queue.work(handler);
    await queue.add('later', { delay: '1h' });

    for (const round of [0, 1]) {
      await queue.addMany(numbers(50));
      await sleep(300);
      expect(handler).toHaveBeenCalledTimes(round * 50);
      expect(await reprise.tick()).toEqual({ attempts: 50 });
    }
    expect(await reprise.tick()).toEqual({ attempts: 0 });
    expect(await reprise.dlq.stats()).toMatchObject({ succeeded: 100, queued: 1 });
  });

  it('releases a job that outlasts the budget, with no attempt used', async () => {
    const reprise = await open();
    const handler = vi.fn(untilAborted);
    reprise.queue('work').work(handler);
    const { id } = await reprise.queue('work').add(1);

    // On a busy machine, a short round may end before the job has started.
    for (let budget = 500; handler.mock.calls.length === 0; budget *= 2)
      expect(await reprise.tick({ budget })).toEqual({ attempts: 0 });
    expect(handler.mock.calls.map(([job]) => job.signal.aborted)).toEqual([true]);
    expect(await reprise.job(id)).toMatchObject({ status: 'queued', running: false, attempts: 0 });
  });

  it('stays to send a bulk replay', async () => {
    const reprise = await open();
    const queue = reprise.queue('work');
    queue.work(() => {});
    for (const index of numbers(10)) await queue.addFailed(index, { message: 'down', permanent: true });
    await reprise.dlq.replayMatching({ confirmCount: 10, rate: 40 });

    expect(await reprise.tick()).toEqual({ attempts: 10 });
  });

  it('runs the jobs of a worker that is added during the round', async () => {
    const reprise = await open();
    reprise.queue('first').work(async () => {
      reprise.queue('second').work(() => {});
      await reprise.queue('second').add(2);
    });
    await reprise.queue('first').add(1);

    expect(await reprise.tick({ budget: '50s' })).toEqual({ attempts: 2 });
  });

  it('ends its round when the instance closes during a slow replay', async () => {
    const { database } = await store.create();
    const script = runScript({ database, background: false }, async ({ reprise, say, sleep }) => {
      const queue = reprise.queue('work');
      queue.work(() => {});
      for (const payload of [1, 2]) await queue.addFailed(payload, { message: 'down', permanent: true });
      await reprise.dlq.replayMatching({ confirmCount: 2, rate: 0.001 });
      reprise.on('resolved', () => sleep(100).then(() => reprise.close()));
      say((await reprise.tick({ budget: '1h' })).attempts);
    });

    await script.said('1');
    expect(await script.ended).toEqual(CLEAN_EXIT);
  });

  it('ends its round when the instance closes at once', async () => {
    const reprise = await open();
    reprise.queue('work').work(() => {});

    expect(await Promise.all([reprise.tick(), reprise.close()])).toEqual([{ attempts: 0 }, undefined]);
  });
});
