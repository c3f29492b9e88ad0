import { setTimeout as sleep } from 'node:timers/promises';
import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { TestClock } from '../../src/testing/test-clock.ts';
import {
  gate,
  historyOf,
  numbers,
  openFresh,
  openIntercepted,
  openOnClock,
  openReprise,
  outage,
  waitForJob,
} from '../support/live-reprise.ts';
import { CLEAN_EXIT, runScript } from '../support/script-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

describeEachAddressableStore('leases', (store) => {
  it.each(['throw', 'return'])(
    'reclaims a frozen worker’s job once, aborts the old run, and ignores its late %s',
    async (ending) => {
      const { reprise, database } = await openFresh(store);
      const queue = reprise.queue('work');
      const { id } = await queue.add(ending);
      const frozen = runScript({ database, lease: '500ms' }, ({ reprise, say, freeze }) => {
        reprise.queue('work').work(async ({ payload, signal, attempt }) => {
          say(attempt);
          say('started');
          freeze();
          await new Promise((resolve) => signal.addEventListener('abort', resolve));
          say(signal.reason.message);
          void reprise.close();
          if (payload === 'throw') throw new Error('too late');
          return 'from A';
        });
      });
      await frozen.said('started');

      queue.work(() => 'from B');
      // On a busy machine, so short a lease may also have been lost before the frozen attempt began.
      const losses = Array(Number(frozen.lines[0])).fill('lease_lost');
      const expected = { status: 'succeeded', result: 'from B', history: historyOf(...losses, 'succeeded') };
      const job = await waitForJob(reprise, id, expected);
      frozen.unfreeze();

      expect(await frozen.ended).toEqual(CLEAN_EXIT);
      expect(frozen.lines.slice(1)).toEqual(['started', 'The lease on the job was lost']);
      expect(await reprise.job(id)).toEqual(job);
      expect(await reprise.dlq.stats()).toMatchObject({ succeeded: 1, total: 0 });
    },
  );

  it('keeps the lease of a long handler that only awaits', async () => {
    const [db, clock] = [await store.create(), new TestClock()];
    const [started, finish] = [gate(), gate()];
    let renewed = gate();
    const { reprise } = await openOnClock(db, clock, { lease: 30_000 }, async ({ kinds, run }) => {
      const results = await run();
      if (kinds.includes('renewal')) renewed.open();
      return results;
    });
    const { reprise: rival } = await openOnClock(db, clock, {});
    reprise.queue('work').work(async ({ signal }) => {
      started.open();
      await finish.opened;
      signal.throwIfAborted();
    });
    const { id } = await reprise.queue('work').add(1);
    await started.opened;
    rival.queue('work').work(() => {});

    for (const _ of numbers(4)) {
      renewed = gate();
      clock.skip('20s');
      await renewed.opened;
      await rival.tick();
    }
    finish.open();
    await waitForJob(reprise, id, { status: 'succeeded', history: historyOf('succeeded') });
  });

  it('does not start a job whose lease ran out before its claim was answered', async () => {
    const db = await store.create();
    const reply = gate();
    const { reprise: late } = await openIntercepted(
      db,
      async ({ kinds, run }) => {
        const rows = await run();
        if (kinds.includes('claim')) await reply.opened;
        return rows;
      },
      { lease: 200 },
    );
    const runs: string[] = [];
    const { id } = await late.queue('work').add(1);
    late.queue('work').work(({ payload }) => void runs.push(`late ${payload}`));
    await waitFor(async () => expect(await late.job(id)).not.toMatchObject({ running: false, attempts: 0 }));
    const rival = await openReprise(db.database);
    rival.queue('work').work(({ payload }) => void runs.push(`rival ${payload}`));
    await waitForJob(rival, id, { status: 'succeeded' });
    await rival.close();

    reply.open();
    await waitForJob(late, (await late.queue('work').add(2)).id, { status: 'succeeded' });
    expect(runs).toEqual(['rival 1', 'late 2']);
  });

  it.each([
    ['a limit', { globalConcurrency: 5 }],
    ['groups', { groups: { by: 'tenant', concurrency: 5 } }],
  ])('gives a whole lease to a claim that was slow to get through %s', async (_, options) => {
    const [db, clock] = [await store.create(), new TestClock()];
    const rival = db.driver();
    let claims = 0;
    const { reprise } = await openOnClock(db, clock, { lease: 30_000 }, async ({ kinds, run }) => {
      if (kinds.join() === 'claim' && ++claims === 1) {
        clock.skip('40s');
        await rival.run('write', [{ sql: sql`update reprise_gates set version = version + 1` }]);
      }
      return run();
    });
    const queue = reprise.queue('work', options);
    const { id } = await queue.add({ tenant: 'a' });
    let claimsAtStart = 0;
    queue.work(() => {
      claimsAtStart = claims;
    });

    await waitForJob(reprise, id, { status: 'succeeded', history: historyOf('succeeded') });
    expect(claimsAtStart).toBe(2);
  });

  it('tries failed renewals at the pace of the lease, not that of the other routines', async () => {
    const refused: string[] = [];
    const refusals = (kind: string) => refused.filter((each) => each === kind).length;
    let down = false;
    const { reprise } = await openIntercepted(
      await store.create(),
      ({ kinds, run }) =>
        down && refusals('renewal') < 10 && refused.push(kinds.join() || 'other') ? outage() : run(),
      { lease: 200 },
    );
    reprise.queue('work').work(() => {
      down = true;
    });
    await reprise.queue('work').add(1);

    await waitFor(() => expect(refusals('renewal')).toBe(10));
    // Three routines try once a second, so at that pace there would be thirty.
    expect(refusals('other')).toBeLessThan(25);
  });

  it('aborts a run whose lease cannot be renewed, and uses no retry for it', async () => {
    let down = false;
    const { reprise } = await openIntercepted(await store.create(), ({ run }) => (down ? outage() : run()), {
      lease: 300,
    });
    const queue = reprise.queue('work', { retry: { maxRetries: 0 } });
    queue.work(async ({ attempt, signal }) => {
      if (attempt > 1) return;
      down = true;
      await sleep(600_000, undefined, { signal }).finally(() => {
        down = false;
      });
    });
    const { id } = await queue.add(1);

    await waitForJob(reprise, id, { status: 'succeeded', history: historyOf('lease_lost', 'succeeded') });
  });
});
