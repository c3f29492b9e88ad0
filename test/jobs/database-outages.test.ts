import { expect, it } from 'vitest';
import { assumeHandlersTake } from '../support/handler-speed.ts';
import {
  gate,
  historyOf,
  numbers,
  openIntercepted,
  outage,
  untilAborted,
  waitForCounts,
  waitForJob,
} from '../support/live-reprise.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

describeEachAddressableStore('database outages', (store) => {
  it('writes an outcome after an outage longer than the lease, without running the handler again', async () => {
    let runs = 0;
    let refusals = 0;
    const { reprise, errors } = await openIntercepted(
      await store.create(),
      ({ kinds, run }) => {
        if (runs === 0 || refusals === 5) return run();
        if (kinds.includes('outcome')) refusals++;
        return outage();
      },
      { lease: 500 },
    );
    const succeeded = new Promise((resolve) => reprise.on('succeeded', resolve));
    reprise.queue('work').work(() => ++runs);
    const { id } = await reprise.queue('work').add(1);

    await succeeded;
    expect(await reprise.job(id)).toMatchObject({ result: 1, history: historyOf('succeeded') });
    expect(errors).toContainEqual(expect.objectContaining({ code: 'unavailable' }));
    await waitFor(async () => expect(await reprise.isReady()).toBe(true));
    expect(runs).toBe(1);
  });

  it('records an outcome once when the reply to its commit is lost', async () => {
    let outcomes = 0;
    const { reprise } = await openIntercepted(await store.create(), async ({ kinds, run }) => {
      const results = await run();
      return kinds.includes('outcome') && ++outcomes === 1 ? outage() : results;
    });
    const queue = reprise.queue('work', { retry: { delays: ['300ms'] } });
    queue.work(({ attempt }) => (attempt === 1 ? Promise.reject(new Error('down')) : 'done'));
    const { id } = await queue.add(1);

    await waitForJob(reprise, id, { status: 'resolved', history: historyOf('failed', 'succeeded') });
    expect(await reprise.dlq.stats()).toMatchObject({ resolved: 1, retrying: 0, queued: 0 });
  });

  it('is not ready while claims fail, reports that once, and recovers', async () => {
    let refusals = 0;
    let down = true;
    const { reprise, errors } = await openIntercepted(await store.create(), ({ kinds, run }) =>
      down && kinds.includes('claim') && ++refusals ? outage() : run(),
    );
    const { id } = await reprise.queue('work').add(1);
    expect(await reprise.isReady()).toBe(true);
    reprise.queue('work').work(() => {});

    await waitFor(() => expect(refusals).toBeGreaterThanOrEqual(3));
    expect(await reprise.isReady()).toBe(false);
    expect(errors).toHaveLength(1);

    down = false;
    await waitForJob(reprise, id, { status: 'succeeded', attempts: 1 });
    expect(await reprise.isReady()).toBe(true);
  });

  it('is ready again when the claim that failed is no longer needed', async () => {
    assumeHandlersTake(0.01);
    const stalled = gate();
    let down = false;
    const { reprise } = await openIntercepted(await store.create(), async ({ kinds, run }) => {
      if (!kinds.includes('claim')) return run();
      if (down) return outage();
      const results = await run();
      down = results.flat().length > 1;
      return results;
    });
    await reprise.queue('work').addMany(numbers(1000));
    reprise.queue('work').work(
      (job) => {
        if (!down) return;
        stalled.open();
        return untilAborted(job);
      },
      { concurrency: 1 },
    );
    await stalled.opened;
    await waitForCounts(reprise, { running: 1 });

    down = false;
    await waitFor(async () => expect(await reprise.isReady()).toBe(true), 5000);
  });

  it('refuses an add and is not ready while the database is down', async () => {
    let down = false;
    const { reprise } = await openIntercepted(await store.create(), ({ run }) => (down ? outage() : run()));
    down = true;
    await expect(reprise.queue('work').add(1)).rejects.toMatchObject({ code: 'unavailable' });
    expect(await reprise.isReady()).toBe(false);

    down = false;
    await reprise.queue('work').add(2);
    await waitFor(async () => expect(await reprise.isReady()).toBe(true));
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 1 });
  });
});
