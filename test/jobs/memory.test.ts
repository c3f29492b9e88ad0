import { expect, it, vi } from 'vitest';
import { numbers, openFresh, waitForCounts } from '../support/live-reprise.ts';
import { CLEAN_EXIT, runScript, type ScriptTools } from '../support/script-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

const QUEUES = 20;
const JOBS_IN_QUEUE = 24;

/** Works every queue with the concurrency that its name starts with. */
async function drainAll({ reprise, sleep }: ScriptTools) {
  for (const { name } of (await reprise.dlq.queues()).items) {
    const concurrency = Number.parseInt(name, 10);
    reprise.queue(name).work(() => sleep(concurrency > 1 ? 100 : 0), { concurrency });
  }
  for (let left = 1; left > 0; await sleep(50)) {
    const { queued, running } = await reprise.dlq.stats();
    left = queued + running;
  }
  await reprise.close();
}

describeEachAddressableStore('Large payloads in many queues', (store) => {
  it('leave a queue with small payloads its whole concurrency', async () => {
    const { reprise, database } = await openFresh(store, { background: false });
    await reprise.queue('large').addMany(Array(60).fill('x'.repeat(500_000)));
    await reprise.queue('small').addMany(numbers(50));

    vi.stubEnv('NODE_OPTIONS', '--max-old-space-size=96');
    runScript({ database }, async ({ reprise, sleep }) => {
      reprise.queue('large').work(() => new Promise(() => {}), { concurrency: 100 });
      await sleep(1000);
      reprise.queue('small').work(() => new Promise(() => {}), { concurrency: 50 });
    });
    await waitForCounts(reprise, { running: 50 }, 'small');
    expect((await reprise.dlq.stats({ queue: 'large' })).queued).toBeGreaterThan(0);
  });

  it.each([1, 20])(
    'are drained at a concurrency of %i by a process whose heap could not hold them',
    async (concurrency) => {
      const { reprise, database } = await openFresh(store, { background: false });
      const payloads = Array(JOBS_IN_QUEUE).fill('x'.repeat(400_000));
      for (const index of numbers(QUEUES)) await reprise.queue(`${concurrency}-${index}`).addMany(payloads);

      vi.stubEnv('NODE_OPTIONS', '--max-old-space-size=96');
      expect(await runScript({ database }, drainAll).ended).toEqual(CLEAN_EXIT);
      expect(await reprise.dlq.stats()).toMatchObject({ succeeded: QUEUES * JOBS_IN_QUEUE });
    },
  );
});
