import { expect, it } from 'vitest';
import { numbers, openIntercepted, waitForCounts } from '../support/live-reprise.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

describeEachAddressableStore('group commit', (store) => {
  it('shares one transaction among adds that arrive together, and one among their outcomes', async () => {
    const kinds: string[] = [];
    const { reprise } = await openIntercepted(await store.create(), (query) => {
      kinds.push(...query.kinds);
      return query.run();
    });
    const queue = reprise.queue('work');
    const added = await Promise.all(numbers(100).map((index) => queue.add(index)));
    expect(kinds.filter((kind) => kind === 'add')).toHaveLength(1);
    const jobs = await Promise.all(added.map(({ id }) => reprise.job(id)));
    expect(jobs.map((job) => job?.payload)).toEqual(numbers(100));

    const finishers: (() => void)[] = [];
    const finishTogether = (finish: () => void) => {
      if (finishers.push(finish) === 100) for (const each of finishers) each();
    };
    queue.work(() => new Promise<void>(finishTogether), { concurrency: 100 });
    await waitForCounts(reprise, { succeeded: 100 });
    expect(kinds.filter((kind) => kind === 'outcome')).toHaveLength(1);
  });

  it('fails only the call that holds a row the database refuses', async () => {
    const { reprise } = await openIntercepted(await store.create(), ({ values, run }) =>
      values.includes('"bad"') ? Promise.reject(new Error('refused by the database')) : run(),
    );
    const queue = reprise.queue('work');
    const calls = numbers(20).map((index) => (index === 13 ? queue.addMany(['good', 'bad']) : queue.add(index)));

    const statuses = (await Promise.allSettled(calls)).map(({ status }) => status);
    expect(statuses).toEqual(numbers(20).map((index) => (index === 13 ? 'rejected' : 'fulfilled')));
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 19 });
  });

  it('records the other outcomes when the database refuses one, and runs that job again', async () => {
    const { reprise, errors } = await openIntercepted(
      await store.create(),
      ({ values, run }) => (values.includes('{"result":"bad"}') ? Promise.reject(new Error('refused')) : run()),
      { lease: 500 },
    );
    const runs: number[] = [];
    await reprise.queue('work').addMany(numbers(20));
    reprise.queue<number>('work').work(({ payload, attempt }) => {
      runs.push(payload);
      return payload === 13 && attempt === 1 ? 'bad' : 'good';
    });

    await waitForCounts(reprise, { succeeded: 20 });
    expect(runs).toEqual([...numbers(20), 13]);
    expect(errors).toMatchObject([{ message: 'refused' }]);
  });
});
