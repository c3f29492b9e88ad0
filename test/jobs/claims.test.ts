import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { assumeHandlersTake } from '../support/handler-speed.ts';
import {
  gate,
  numbers,
  openFresh,
  openIntercepted,
  openReprise,
  untilAborted,
  waitForCounts,
} from '../support/live-reprise.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

describeEachAddressableStore('claims', (store) => {
  /** An instance, and the number of jobs that each of its claims took. */
  async function openCountingClaims() {
    const db = await store.create();
    const sizes: number[] = [];
    const { reprise } = await openIntercepted(db, async ({ kinds, run }) => {
      const results = await run();
      if (kinds.includes('claim')) sizes.push(results.flat().filter((row) => 'payload' in row).length);
      return results;
    });
    return { reprise, sizes, database: db.database };
  }

  it('finishes 100 quick jobs around a long one', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('work');
    await queue.addMany(['long', ...numbers(100)]);
    queue.work((job) => (job.payload === 'long' ? untilAborted(job) : sleep(1)), { concurrency: 2 });

    await waitForCounts(reprise, { succeeded: 100, running: 1, queued: 0 });
  });

  it('refills each slot as it frees', async () => {
    const { reprise } = await openFresh(store);
    const finishers: (() => void)[] = [];
    await reprise.queue('work').addMany(numbers(6));
    reprise.queue('work').work(() => new Promise<void>((finish) => finishers.push(finish)), { concurrency: 3 });

    for (const index of numbers(4)) {
      await waitFor(() => expect(finishers).toHaveLength(3 + index));
      finishers.at(-1)?.();
    }
  });

  it('claims hundreds at a time for a fast handler', async () => {
    assumeHandlersTake(0.01);
    const { reprise, sizes } = await openCountingClaims();
    await reprise.queue('work').addMany(numbers(5000));
    reprise.queue('work').work(() => {});

    await waitForCounts(reprise, { succeeded: 5000 });
    expect(Math.max(...sizes)).toBeGreaterThanOrEqual(200);
  });

  it('claims only for its free slots for a slow handler', async () => {
    const { reprise, sizes } = await openCountingClaims();
    await reprise.queue('work').addMany(numbers(8));
    let mostHeld = 0;
    let finished = 0;
    reprise.queue('work').work(
      async () => {
        await sleep(150);
        mostHeld = Math.max(mostHeld, sizes.reduce((sum, size) => sum + size) - finished++);
      },
      { concurrency: 2 },
    );

    await waitForCounts(reprise, { succeeded: 8 });
    expect(mostHeld).toBe(2);
  });

  it('gives back what it claimed ahead when a fast handler stalls', async () => {
    assumeHandlersTake(0.01);
    const { reprise, sizes, database } = await openCountingClaims();
    await reprise.queue('work').addMany(numbers(1000));
    const stalled = gate();
    reprise.queue<number>('work').work(
      (job) => {
        if (job.payload !== 500) return;
        stalled.open();
        return untilAborted(job);
      },
      { concurrency: 1 },
    );
    await stalled.opened;
    await waitForCounts(reprise, { running: 1 });
    expect(sizes.reduce((sum, size) => sum + size)).toBeGreaterThan(501);

    const attempts = new Set<number>();
    (await openReprise(database)).queue('work').work(({ attempt }) => void attempts.add(attempt));
    await waitForCounts(reprise, { succeeded: 999, running: 1 });
    expect([...attempts]).toEqual([1]);
  });

  it('runs each job once across instances, and never above the concurrency of one', async () => {
    const { reprise, database } = await openFresh(store);
    const instances = [reprise, await openReprise(database), await openReprise(database)];
    const seen: number[] = [];
    let most = 0;
    for (const instance of instances) {
      let running = 0;
      instance.queue<number>('work').work(
        async ({ payload }) => {
          most = Math.max(most, ++running);
          await sleep(payload % 3);
          seen.push(payload);
          running--;
        },
        { concurrency: 4 },
      );
    }
    await reprise.queue('work').addMany(numbers(2000));

    await waitForCounts(reprise, { succeeded: 2000 });
    expect(seen.sort((a, b) => a - b)).toEqual(numbers(2000));
    expect(most).toBe(4);
  });
});
