import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { planReplay } from '../../../src/core/steps/replay-plan.ts';
import { type Job, Snooze } from '../../../src/index.ts';
import { describeEachStore, type TestStore } from '../../support/stores.ts';
import { type Instance, openInstance, range, refusal } from '../instance.ts';
import { checkout } from './checkout.ts';

/** Dead letters that have charged and invoiced, and whose mail works now. */
async function deadLetters(store: TestStore, count = 1, options: object = {}) {
  const instance = await openInstance(store);
  const shop = checkout(instance, options);
  const ids = (await shop.queue.addMany(range(count))).map(({ id }) => id);
  await instance.reprise.drain();
  shop.broken.clear();
  const before = shop.calls.splice(0);
  return { ...instance, ...shop, ids, id: ids[0] as string, keysBefore: before.map(({ key }) => key) };
}

async function storedSteps({ engine }: Pick<Instance, 'engine'>) {
  return (await engine.runtime.store.rows({ sql: sql`select id from reprise_steps` })).length;
}

describeEachStore('Replaying steps', (store) => {
  it.each([
    [{}, ['mail'], 0],
    [{ fromStep: 'mail' }, ['mail'], 1],
    [{ fromStep: 'invoice' }, ['invoice', 'mail'], 2],
    [{ restart: true }, ['charge', 'invoice', 'mail'], 3],
  ])('with %j runs %j, singly, by ids and in bulk', async (options, expected, newKeys) => {
    const { reprise, dlq, ids, calls, names, keysBefore } = await deadLetters(store, 3);
    for (const replay of [
      () => dlq.replay(ids[0] as string, options),
      () => dlq.replayMany([ids[1] as string], options),
      () => dlq.replayMatching({ confirmCount: 1, ...options }),
    ]) {
      await replay();
      await reprise.advance('1s');
      expect(names()).toEqual(expected);
      expect(calls.splice(0).filter(({ key }) => !keysBefore.includes(key))).toHaveLength(newKeys);
    }
    expect(await dlq.stats()).toMatchObject({ resolved: 3 });
  });

  it('refuses a step that the job does not have, and changes nothing', async () => {
    const { dlq, id } = await deadLetters(store);
    const typo = { ...refusal('invalid_input'), message: expect.stringContaining('Did you mean "invoice"?') };

    await expect(dlq.replay(id, { fromStep: 'invoce', payload: 'edited' })).rejects.toMatchObject(typo);
    await expect(dlq.replayMatching({ fromStep: 'invoce', confirmCount: 1 })).rejects.toMatchObject(typo);
    await expect(dlq.replayMatching({ fromStep: 'invoce', dryRun: true })).rejects.toMatchObject(typo);
    await expect(dlq.replay(id, { fromStep: 'mail', restart: true })).rejects.toMatchObject(refusal('invalid_input'));
    expect(await dlq.get(id)).toMatchObject({ status: 'pending', payload: 0, version: 0 });
  });

  it('says that a queue without resume runs every step, and refuses to start at one', async () => {
    const { dlq, id } = await deadLetters(store, 1, { resume: false });

    expect((await dlq.replayMatching({ dryRun: true })).steps).toEqual([
      { queue: 'checkout', resumes: false, done: [] },
    ]);
    await expect(dlq.replay(id, { fromStep: 'mail' })).rejects.toThrow('does not have resume');
    await expect(dlq.replayMatching({ fromStep: 'mail', confirmCount: 1 })).rejects.toThrow('does not have resume');
  });

  it('leaves the steps of the entries that a halted canary never sent', async () => {
    const { reprise, dlq, broken, names, calls } = await deadLetters(store, 5);
    broken.add('charge');
    const { replayId } = await dlq.replayMatching({ restart: true, canary: 1, confirmCount: 5 });
    await reprise.advance('1m');
    expect(await dlq.getReplay(replayId as string)).toMatchObject({ status: 'halted', restart: true });
    expect(calls.splice(0)).toHaveLength(1);

    broken.clear();
    await dlq.replayMatching({ confirmCount: 5 });
    await reprise.advance('1m');
    expect(names().sort()).toEqual(['charge', 'invoice', ...Array(5).fill('mail')]);
  });

  it('restarts only once when a bulk replay snoozes, and takes no entries that ask for other steps', async () => {
    const { reprise, dlq } = await openInstance(store);
    let [charges, runs] = [0, 0];
    const queue = reprise.queue('work', { resume: true, retry: { maxRetries: 0 } });
    queue.work(async (job) => {
      await job.step('charge', () => ++charges);
      if (++runs === 1) throw new Error('down');
      if (runs === 2) throw new Snooze('1s');
    });
    await queue.add({});
    await reprise.drain();
    const { replayId } = await dlq.replayMatching({ restart: true, confirmCount: 1 });
    await expect(
      dlq.replayMatching({ replayId: replayId as string, fromStep: 'charge', confirmCount: 0 }),
    ).rejects.toThrow('other steps');
    await reprise.advance('1m');

    expect({ charges, runs }).toEqual({ charges: 2, runs: 3 });
  });

  it.each([
    ['a', ['a', 'b', 'outer', 'first', 'second', 'beside']],
    ['b', ['b', 'outer', 'first', 'second', 'beside']],
    ['second', ['outer', 'second']],
    ['beside', ['outer', 'first', 'second', 'beside']],
  ])('from %s runs what first started later and what encloses it, as it announces', async (fromStep, expected) => {
    const { reprise, dlq } = await openInstance(store);
    const ran: string[] = [];
    const queue = reprise.queue('work', { resume: true, retry: { delays: ['1s'] } });
    queue.work(async (job: Job) => {
      const step = (name: string, run = async (): Promise<unknown> => 1) =>
        job.step(name, () => ran.push(name) && run());
      // The step a starts before b, but is done an attempt later.
      await Promise.all([step('a', async () => job.attempt === 1 && Promise.reject(new Error('down'))), step('b')]);
      await Promise.all([step('outer', () => step('first').then(() => step('second'))), step('beside')]);
      if (job.attempt === 2) throw new Error('down');
    });
    const { id } = await queue.add({});
    await reprise.advance('1m');
    const entry = await dlq.get(id);
    const [counted] = (await dlq.replayMatching({ fromStep, dryRun: true })).steps ?? [];
    ran.length = 0;
    await dlq.replay(id, { fromStep });
    await reprise.drain();

    const sorted = expected.toSorted();
    expect(ran.sort()).toEqual(sorted);
    expect(entry && planReplay(entry, true, { fromStep }).repeated.toSorted()).toEqual(sorted);
    expect(counted?.done.flatMap(({ name, runAgain }) => (runAgain ? name : [])).sort()).toEqual(sorted);
  });

  it('takes results and keys along in an export and an import', async () => {
    const from = await deadLetters(store);
    from.broken.add('mail');
    await from.dlq.replay(from.id, { fromStep: 'invoice' });
    await from.reprise.drain();
    const exported = [];
    for await (const entry of await from.dlq.export()) exported.push(entry);

    const to = await openInstance(store);
    const { broken, calls } = checkout(to);
    broken.clear();
    await to.dlq.import(exported);
    const id = (await to.dlq.search()).events[0]?.id as string;
    expect((await to.dlq.get(id))?.steps).toEqual(exported[0]?.steps);
    await to.dlq.replay(id);
    await to.reprise.drain();
    expect(calls).toEqual([{ name: 'mail', key: from.keysOf('mail')[0] }]);
  });

  it('deletes the steps with their job, on removal and after retention', async () => {
    const instance = await deadLetters(store, 2, { retention: '1h', resolvedRetention: '1h' });
    const { reprise, dlq, queue, ids } = instance;
    await dlq.replay(ids[0] as string);
    await queue.add({});
    await reprise.drain();
    expect(await storedSteps(instance)).toBe(9);

    await dlq.remove(ids[1] as string);
    expect(await storedSteps(instance)).toBe(6);
    await reprise.advance('2h');
    expect(await storedSteps(instance)).toBe(0);
  });
});
