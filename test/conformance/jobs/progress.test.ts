import { expect, it } from 'vitest';
import type { Driver } from '../../../src/store/driver.ts';
import { gate, waitForJob } from '../../support/live-reprise.ts';
import { describeEachStore } from '../../support/stores.ts';
import { openInstance, range, START } from '../instance.ts';

describeEachStore('Progress', (store) => {
  it("is seen by any process with the attempt's step and log, until the attempt ends", async () => {
    const { reprise, another, worker, clock } = await openInstance(store, { secrets: ['top-secret'] });
    const remote = (await another()).reprise;
    const [first, second] = [gate(), gate()];
    const queue = reprise.queue('imports');
    queue.work(async ({ progress, step, log }) => {
      progress({ rowsDone: 1, token: 'top-secret' });
      await step('read', () => first.opened);
      log('Writing');
      await step('write', () => second.opened);
      throw new Error('Disk full');
    });
    const { id } = await queue.add(1);
    const draining = reprise.drain();
    const job = await waitForJob(remote, id, {
      progress: { rowsDone: 1 },
      runningAttempt: { step: 'read', startedAt: new Date(START) },
    });
    expect(JSON.stringify(job)).not.toContain('top-secret');
    first.open();
    await waitForJob(remote, id, { runningAttempt: { step: 'write', logs: [{ message: 'Writing' }] } });
    second.open();
    await draining;

    const nothing = { progress: null, runningAttempt: null };
    expect(await remote.job(id)).toMatchObject({ status: 'retrying', ...nothing });
    clock.skip(3_600_000);
    await worker.claimOne('imports');
    expect(await remote.job(id)).toMatchObject({ running: true, ...nothing });
  });

  it('is written once for many reports of many jobs, and never for a job that reports none', async () => {
    const written: unknown[][] = [];
    const wrap = (driver: Driver): Driver => ({
      ...driver,
      run(mode, statements) {
        for (const { input = [] } of statements)
          if (input.some(({ name }) => name === 'progress')) written.push([...(input[0]?.values ?? [])]);
        return driver.run(mode, statements);
      },
    });
    const { reprise } = await openInstance(store, { wrap });
    const { opened, open } = gate();
    const queue = reprise.queue<boolean>('imports');
    queue.work(({ payload, progress, log }) => {
      log('Started');
      if (payload) for (const done of range(10_000)) progress(done);
      return opened;
    });
    const added = await queue.addMany([true, true, true, false]);
    const draining = reprise.drain();
    for (const { id } of added.slice(0, 3)) await waitForJob(reprise, id, { progress: 9999 });
    open();
    await draining;
    expect(written.flat()).toHaveLength(3);
  });
});
