import { expect, test } from 'vitest';
import { describeEachStore } from '../../support/stores.ts';
import { openInstance, range, refusal } from '../instance.ts';

describeEachStore('cancelling queued jobs in bulk', (store) => {
  async function flood(count: number, options = {}) {
    const instance = await openInstance(store, options);
    const queue = instance.reprise.queue('orders');
    await queue.addMany(range(count).map((n) => ({ n })));
    return { ...instance, queue };
  }

  test('a discard counts as no failure, and its undo lets the jobs run', async () => {
    const { reprise, dlq, queue } = await flood(10);
    await queue.addFailed({ n: 99 }, new Error('Refused'));
    const failures = async () => [
      (await dlq.stats()).last24h,
      (await dlq.insights()).total,
      await dlq.causes({ status: 'all' }),
    ];
    const before = await failures();
    expect(await dlq.discardMatching({ filter: { status: 'all' }, dryRun: true })).toMatchObject({ matched: 1 });
    const { discarded, auditId } = await dlq.discardMatching({
      filter: { status: 'queued', where: 'n>=4' },
      confirmCount: 6,
    });
    expect(discarded).toBe(6);
    expect(await dlq.stats()).toMatchObject({ queued: 4, discarded: 6, retrying: 1 });
    expect(await failures()).toEqual(before);

    expect(await dlq.undoMatching({ filter: { auditId }, confirmCount: 6 })).toMatchObject({ undone: 6 });
    expect(await failures()).toEqual(before);
    queue.work(() => {});
    await reprise.drain();
    expect(await dlq.stats()).toMatchObject({ queued: 0, discarded: 0, succeeded: 10 });
  });

  test('a cancelled job that is replayed has not recovered from anything', async () => {
    const { reprise, dlq, queue } = await flood(1);
    await dlq.discardMatching({ filter: { status: 'queued' }, confirmCount: 1 });
    await dlq.replay((await dlq.search({ status: 'discarded' })).events[0]?.id ?? '');
    queue.work(() => {});
    await reprise.drain();
    expect((await dlq.insights()).total).toMatchObject({ succeeded: 1, recovered: 0, firstFailures: 0 });
  });

  test('running jobs, other queues and jobs added after the dry run are left alone', async () => {
    const { reprise, dlq, queue, worker, clock } = await flood(5);
    await reprise.queue('other').add({});
    await worker.claim('orders', 2);
    const filter = { status: 'queued', queue: 'orders' };
    const { matched, asOf } = await dlq.removeMatching({ filter, dryRun: true });
    expect(matched).toBe(3);
    clock.skip(1);
    await queue.add({});
    expect(await dlq.removeMatching({ filter, asOf, confirmCount: matched })).toMatchObject({
      removed: 3,
      remaining: 0,
    });
    expect(await dlq.stats()).toMatchObject({ queued: 2, running: 2, total: 0 });
  });

  test('it finishes although a worker claims a job before every write', async () => {
    let claim: (() => Promise<unknown>) | undefined;
    const { dlq, another } = await flood(300, {
      wrap: (driver) => ({
        ...driver,
        async run(mode, statements) {
          if (statements.some(({ name }) => name === 'insertEntries')) await claim?.();
          return driver.run(mode, statements);
        },
      }),
    });
    const { worker } = await another();
    claim = () => worker.claim('orders', 1);
    const { discarded } = await dlq.discardMatching({ filter: { status: 'queued' }, confirmCount: 300 });
    expect(discarded).toBeGreaterThan(200);
    expect(await dlq.stats()).toMatchObject({ queued: 0, discarded, running: 300 - discarded });
  }, 60_000);

  test('queued can be named with other statuses, but not with a filter or an action for entries', async () => {
    const { dlq, queue } = await flood(2);
    await queue.addFailed({}, new Error('Refused'));
    for (const request of [
      () => dlq.replayMatching({ filter: { status: 'queued' }, dryRun: true }),
      () => dlq.discardMatching({ filter: { status: 'queued', text: 'x' }, confirmCount: 2 }),
    ])
      await expect(request()).rejects.toMatchObject(refusal('invalid_input'));
    expect(await dlq.discardMatching({ filter: { status: 'queued,retrying' }, confirmCount: 3 })).toMatchObject({
      discarded: 3,
    });
  });
});
