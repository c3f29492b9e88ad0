import fc from 'fast-check';
import { expect, it } from 'vitest';
import { RepriseError } from '../../src/index.ts';
import type { ClaimedJob } from '../../src/store/queries/jobs/claimed-jobs.ts';
import { HOUR, type Instance, openInstance } from '../conformance/instance.ts';
import { publicId } from '../conformance/manual-worker.ts';
import { seeded } from '../support/seeded.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

const ACTIONS = ['replay', 'discard', 'restore', 'undo', 'remove'] as const;
const STEPS = ['add', 'add', 'claim', 'claim', 'claim', 'succeed', 'fail', 'die', 'wait', ...ACTIONS] as const;
const steps = fc.array(fc.tuple(fc.constantFrom(...STEPS), fc.nat(1000)), { minLength: 25, maxLength: 50 });
const UNFINISHED = ['queued', 'running', 'retrying', 'replaying'];

async function check(
  { reprise, dlq, worker, clock }: Instance,
  name: string,
  skips: boolean,
  plan: [string, number][],
) {
  const queue = reprise.queue(name, { lease: '1d', order: { onDeadLetter: skips ? 'skip' : 'block' } });
  const added: { id: string; key: string }[] = [];
  const running: ClaimedJob[] = [];
  const statuses = async () => {
    const { items } = await dlq.jobs({ queue: name, limit: 200 });
    return new Map(items.map(({ id, status }) => [id, status as string]));
  };
  const holds = (status = 'removed') => UNFINISHED.includes(status) || (status === 'pending' && !skips);
  /** The first job of the key that is unfinished, or that is a dead letter which blocks. */
  const firstOf = (key: string | null, now: Map<string, string>) =>
    added.find((job) => job.key === key && holds(now.get(job.id)))?.id;
  const claim = async () => {
    await reprise.drain();
    const before = await statuses();
    for (const job of await worker.claim(name, 1000, false, 1000 * HOUR)) {
      expect(running.map(({ orderKey }) => orderKey)).not.toContain(job.orderKey);
      expect(publicId(job)).toBe(firstOf(job.orderKey, before));
      running.push(job);
    }
  };

  for (const [step, pick] of plan) {
    const action = ACTIONS.find((known) => known === step);
    const [job] = ['succeed', 'fail', 'die'].includes(step) ? running.splice(pick % (running.length || 1), 1) : [];
    if (job)
      await (step === 'succeed' ? worker.succeed(job) : worker.fail(job, step === 'die' ? 'permanent' : undefined));
    else if (step === 'claim') await claim();
    else if (step === 'wait') clock.skip(HOUR);
    else if (step === 'add') {
      const key = `k${pick % 2}`;
      const options = { orderKey: key, priority: pick % 3 ? 'low' : 'high', delay: pick % 5 ? 0 : '1m' } as const;
      for (const { id } of await queue.addMany([1, 2], options)) added.push({ id, key });
    } else if (action && added.length > 0) {
      await dlq[action](added[pick % added.length]?.id as string).catch((error) => {
        if (!(error instanceof RepriseError)) throw error;
      });
    }
  }

  // No key is left stuck: everything runs, except what a dead letter blocks.
  do {
    for (const job of running.splice(0)) await worker.succeed(job);
    clock.skip(2 * HOUR);
    await claim();
  } while (running.length > 0);
  const after = await statuses();
  for (const key of ['k0', 'k1']) expect(UNFINISHED).not.toContain(after.get(firstOf(key, after) ?? ''));
}

describeEachAddressableStore('Under random adds, outcomes and actions', (store) => {
  it('only the first job of a key is ever claimed, and no key is left stuck', async () => {
    const instance = await openInstance(store, { retention: 1e12 });
    let count = 0;
    await fc.assert(
      fc.asyncProperty(fc.boolean(), steps, (skips, plan) => check(instance, `q${count++}`, skips, plan)),
      seeded(20),
    );
  });
});
