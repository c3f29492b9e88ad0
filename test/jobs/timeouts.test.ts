import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { gate, historyOf, openFresh, untilAborted, waitForJob } from '../support/live-reprise.ts';
import { CLEAN_EXIT, runScript } from '../support/script-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

describeEachAddressableStore('timeouts', (store) => {
  it('aborts the signal and names the step that was running', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('work', { timeout: '50ms', retry: { maxRetries: 0 } });
    let signal: AbortSignal | undefined;
    queue.work(async (job) => {
      signal = job.signal;
      await job.step('render', () => {});
      await job.step('deliver', () => job.step('send', () => untilAborted(job)));
    });
    const { id } = await queue.add(1);

    await waitForJob(reprise, id, { status: 'pending' });
    expect(await reprise.dlq.get(id)).toMatchObject({
      errorCode: 'timeout',
      step: 'send',
      error: 'Timed out after 50ms',
    });
    expect(signal?.reason.name).toBe('TimeoutError');
  });

  it('holds the retry until the handler returns, and does not take its late result', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('work', { timeout: '20ms', retry: { delays: [0] } });
    const order: string[] = [];
    queue.work(async ({ attempt }) => {
      if (attempt === 1) await sleep(500);
      order.push(`end of ${attempt}`);
      return attempt;
    });
    const { id } = await queue.add(1);

    const history = [{ errorCode: 'timeout' }, { outcome: 'succeeded' }];
    await waitForJob(reprise, id, { status: 'resolved', result: 2, history });
    expect(order).toEqual(['end of 1', 'end of 2']);
  });

  it('retries after one more lease, and ignores a rejection that comes later still', async () => {
    const { reprise, database } = await openFresh(store, { background: false });
    const { id } = await reprise.queue('work').add(1);
    const worker = runScript({ database, lease: '300ms' }, async ({ reprise, sleep }) => {
      let rejectLate = (_error: Error) => {};
      reprise.queue('work', { timeout: '20ms', retry: { delays: [0] } }).work(({ attempt }) => {
        if (attempt > 1) return;
        return new Promise((_, reject) => {
          rejectLate = reject;
        });
      });
      await new Promise((resolve) => reprise.on('resolved', resolve));
      rejectLate(new Error('too late'));
      await sleep(50);
      await reprise.close();
    });

    expect(await worker.ended).toEqual(CLEAN_EXIT);
    expect(await reprise.job(id)).toMatchObject({ status: 'resolved', history: historyOf('failed', 'succeeded') });
  });

  it('gives a discarded job its time even with the longest timeout and lease', async () => {
    const { reprise } = await openFresh(store, { lease: '1d' });
    const started = gate();
    reprise.queue('work', { timeout: '24d' }).work((job) => {
      started.open();
      return untilAborted(job).catch(() => sleep(100));
    });
    const { id } = await reprise.queue('work').add(1);
    await started.opened;
    await reprise.dlq.discard(id);

    expect(await waitForJob(reprise, id, { running: false })).toMatchObject({ status: 'resolved' });
  });
});
