import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { ClaimedJob } from '../../src/store/queries/jobs/claimed-jobs.ts';
import { releaseSuccessors } from '../../src/store/queries/jobs/successors.ts';
import { openInstance } from '../conformance/instance.ts';
import { numbers, openFresh, openReprise, waitForCounts } from '../support/live-reprise.ts';
import { seeded } from '../support/seeded.ts';
import { describeEachAddressableStore, describeEachStore } from '../support/stores.ts';

const STEPS = ['replace', 'replace', 'keep', 'cancel', 'claim', 'claim', 'succeed', 'fail', 'die', 'release'] as const;

describeEachStore('Random histories of one key', (store) => {
  it('have at most one started job and one waiting job, which has the latest payload', {
    timeout: 120_000,
  }, async () => {
    const { reprise, worker, engine, clock } = await openInstance(store);
    let runs = 0;
    const property = fc.asyncProperty(
      fc.array(fc.constantFrom(...STEPS), { minLength: 25, maxLength: 40 }),
      async (steps) => {
        const queue = reprise.queue(`run ${++runs}`, { retry: { every: '1s', maxRetries: 100 } });
        let waiting: { id: string; payload: number; isSuccessor: boolean } | undefined;
        let started: { id: string; payload: number; claim?: ClaimedJob } | undefined;
        for (const [payload, step] of steps.entries()) {
          clock.skip(2000);
          if (step === 'replace' || step === 'keep') {
            const holder = step === 'keep' ? (waiting ?? started) : waiting;
            const { id, duplicate } = await queue.add(payload, { key: 'k', onDuplicate: step });
            expect(duplicate ? id : undefined).toBe(holder?.id);
            if (!holder) waiting = { id, payload, isSuccessor: started !== undefined };
            else if (step === 'replace') holder.payload = payload;
          } else if (step === 'cancel') {
            expect(await queue.cancel({ key: 'k' }).catch(({ code }) => code)).toBe(
              waiting ? true : started ? 'wrong_status' : false,
            );
            waiting = undefined;
          } else if (step === 'release') {
            await releaseSuccessors(engine.runtime.store, queue.name);
            if (waiting && !started) waiting.isSuccessor = false;
          } else if (step === 'claim') {
            if (!started && waiting?.isSuccessor === false) [started, waiting] = [waiting, undefined];
            const claimed = await worker.claim(queue.name);
            expect(claimed.map((job) => Number(job.payload))).toEqual(
              started && !started.claim ? [started.payload] : [],
            );
            if (started) started.claim ??= claimed[0];
          } else if (started?.claim) {
            if (step === 'succeed') await worker.succeed(started.claim);
            else await worker.fail(started.claim, step === 'die' ? 'permanent' : 'delivery_failed');
            started = step === 'fail' ? { ...started, claim: undefined } : undefined;
          }
          const holder = waiting ?? started;
          const found = await queue.find({ key: 'k' });
          expect([found?.id, found?.payload]).toEqual([holder?.id, holder?.payload]);
        }
      },
    );
    await fc.assert(property, seeded(8));
  });
});

describeEachAddressableStore('Producers and workers that race on a few keys', (store) => {
  it('never run a key twice at once or backwards, and always run its last payload', async () => {
    const { database, reprise } = await openFresh(store);
    const instances = [reprise, await openReprise(database), await openReprise(database)];
    const keys = numbers(4).map((n) => `k${n}`);
    const running = new Set<string>();
    const latest = new Map<string, number>();
    const faults: string[] = [];
    const queues = instances.map((instance) => instance.queue<{ key: string; version: number }>('index'));
    for (const queue of queues) {
      queue.work(async ({ payload: { key, version } }) => {
        if (running.has(key) || version <= (latest.get(key) ?? -1)) faults.push(`${key} ${version}`);
        running.add(key);
        latest.set(key, version);
        await new Promise((resolve) => setTimeout(resolve, version % 7));
        running.delete(key);
      });
    }
    await Promise.all(
      keys.map(async (key) => {
        for (const version of numbers(100))
          await queues[version % 3]?.add({ key, version }, { key, onDuplicate: 'replace' });
      }),
    );
    await waitForCounts(reprise, { queued: 0, running: 0 });
    expect(faults).toEqual([]);
    expect([...latest.values()]).toEqual([99, 99, 99, 99]);
  });
});
