import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { gate, numbers, openFresh, untilAborted } from '../support/live-reprise.ts';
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

  it('times out the jobs that take all of the budget, and runs those behind them in the next tick', async () => {
    const reprise = await open();
    const queue = reprise.queue('work', { retry: { every: '1h' } });
    queue.work((job) => (job.payload === 'hangs' ? untilAborted(job) : undefined));
    await queue.addMany([...Array(20).fill('hangs'), ...numbers(100)]);

    // On a busy machine, some of the jobs may start too late in a short tick to have had their time.
    for (let budget = 500; (await reprise.dlq.stats()).retrying < 20; budget *= 2) await reprise.tick({ budget });
    const timedOut = { attempts: 1, errorCode: 'timeout', error: expect.stringMatching(/tick's budget/) };
    expect((await reprise.dlq.search({ status: 'retrying' })).events).toMatchObject(Array(20).fill(timedOut));
    await reprise.tick();
    expect(await reprise.dlq.stats()).toMatchObject({ succeeded: 100 });
  });

  it('uses no attempt of a job that started late, and starts it first in the next tick', async () => {
    const reprise = await open();
    const queue = reprise.queue('work', { concurrency: 1 });
    const started: unknown[] = [];
    let budget = 1000;
    queue.work((job) => {
      started.push(job.payload);
      if (job.payload === 'early') return sleep(budget * 0.3);
      return started.indexOf('late') === started.length - 1 ? untilAborted(job) : undefined;
    });
    const { id } = await queue.add('late', { priority: 'low' });
    // On a busy machine, a short round may end before the job has started.
    for (; !started.includes('late'); budget *= 2) {
      await queue.add('early');
      await reprise.tick({ budget });
    }
    expect(await reprise.job(id)).toMatchObject({ status: 'queued', running: false, attempts: 0 });

    await queue.add('urgent', { priority: 'high' });
    await reprise.tick();
    expect(started.slice(-3)).toEqual(['late', 'late', 'urgent']);
  });

  it('goes on with replays and retries while a long job is running', async () => {
    const reprise = await open();
    const queue = reprise.queue('work', { retry: { every: '50ms' } });
    const othersDone = gate();
    let done = 0;
    queue.work(({ payload, attempt }) => {
      if (payload === 'long') return othersDone.opened;
      if (attempt === 1) throw new Error('Not yet');
      if (++done === 11) othersDone.open();
    });
    for (const index of numbers(10)) await queue.addFailed(index, { message: 'down', permanent: true });
    await reprise.dlq.replayMatching({ confirmCount: 10, rate: 40 });
    await queue.addMany(['long', 'flaky']);

    await reprise.tick({ budget: '50s' });
    expect(await reprise.dlq.stats()).toMatchObject({ succeeded: 1, resolved: 11 });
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
