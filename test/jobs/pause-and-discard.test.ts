import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { TestClock } from '../../src/testing/test-clock.ts';
import { gate, historyOf, numbers, openFresh, openOnClock, untilAborted, waitForJob } from '../support/live-reprise.ts';
import { runScript, type ScriptTools } from '../support/script-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

/** Sleeps for as long as each payload says, or until it is aborted. */
function sleepingWorker({ reprise, say, sleep }: ScriptTools) {
  reprise.queue<number>('work').work(
    ({ payload, signal }) => {
      say(`started ${payload}`);
      if (payload < 1000) return sleep(payload);
      return new Promise((_, reject) => signal.addEventListener('abort', reject));
    },
    { concurrency: 2 },
  );
}

describeEachAddressableStore('pause and discard', (store) => {
  describe.each(['this process', 'another process'])('with the worker in %s', (place) => {
    async function openWithWorker() {
      const { reprise, database } = await openFresh(store);
      const lines = place === 'this process' ? [] : runScript({ database }, sleepingWorker).lines;
      if (place === 'this process')
        sleepingWorker({ reprise, say: (line) => lines.push(`${line}`), sleep, freeze() {} });
      return { reprise, queue: reprise.queue('work'), lines };
    }

    it('stops a backlog on a pause, with no attempt used, and goes on after a resume', async () => {
      const { reprise, queue, lines } = await openWithWorker();
      await queue.addMany(numbers(5000).map(() => 2));
      await waitFor(() => expect(lines.length).toBeGreaterThan(50));

      await queue.pause();
      // A claim that began before the pause may still land after it.
      const paused = await waitFor(async () => {
        const stats = await reprise.dlq.stats();
        expect(stats.running).toBe(0);
        await sleep(250);
        expect(await reprise.dlq.stats()).toEqual(stats);
        return stats;
      });
      const { id } = await queue.add(0, { priority: 'high' });
      await sleep(500);
      expect(await reprise.dlq.stats()).toMatchObject({ running: 0, succeeded: paused.succeeded });
      await waitFor(() => expect(lines).toHaveLength(paused.succeeded));
      expect(paused.queued).toBeGreaterThan(0);

      await queue.resume();
      await waitForJob(reprise, id, { status: 'succeeded', attempts: 1 });
    });

    it('aborts a discarded job in flight, and does not retry it', async () => {
      const { reprise, queue, lines } = await openWithWorker();
      const { id } = await queue.add(60_000);
      await waitFor(() => expect(lines).toEqual(['started 60000']));

      expect(await reprise.dlq.discard(id)).toMatchObject({ status: 'discarded', running: true });
      await waitForJob(reprise, id, {
        status: 'discarded',
        running: false,
        dueAt: null,
        history: historyOf('aborted'),
      });
    });
  });

  it('keeps the lease of a discarded job, and resolves it if it succeeds anyway', async () => {
    const { reprise } = await openOnClock(await store.create(), new TestClock(), { lease: 200 });
    const [started, aborted, finish] = [gate(), gate(), gate()];
    reprise.queue('work').work(async (job) => {
      started.open();
      await untilAborted(job).catch(aborted.open);
      await finish.opened;
      return 'sent';
    });
    const { id } = await reprise.queue('work').add(1);
    await started.opened;
    await reprise.dlq.discard(id);
    await aborted.opened;

    await sleep(600);
    await expect(reprise.dlq.replay(id)).rejects.toMatchObject({ code: 'lease_held' });
    await expect(reprise.dlq.remove(id)).rejects.toMatchObject({ code: 'lease_held' });
    finish.open();
    await waitForJob(reprise, id, { status: 'resolved', result: 'sent', history: historyOf('succeeded') });
  });
});
