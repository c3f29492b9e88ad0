import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import {
  gate,
  historyOf,
  openIntercepted,
  openReprise,
  outage,
  untilAborted,
  waitForJob,
} from '../support/live-reprise.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

describeEachAddressableStore('shutdown', (store) => {
  it('finishes the short job, releases the long ones and a claim in flight, and closes the database last', async () => {
    const db = await store.create();
    const [claimed, reply, closing] = [gate(), gate(), gate()];
    const started = new Map<unknown, AbortSignal>();
    const { reprise, errors } = await openIntercepted(db, async ({ kinds, run }) => {
      const results = await run();
      if (kinds.includes('claim') && results.flat().some(({ payload }) => payload === '"claimed"')) {
        claimed.open();
        await reply.opened;
      }
      return results;
    });
    const queue = reprise.queue('work');
    queue.work((job) => {
      started.set(job.payload, job.signal);
      if (job.payload === 'short') return closing.opened.then(() => sleep(200));
      return job.payload === 'long' ? untilAborted(job) : new Promise(() => {});
    });
    const added = await queue.addMany(['short', 'long', 'deaf']);
    await waitFor(() => expect(started.size).toBe(3));
    // The add shares its transaction with the claim, so its reply is held back too.
    const adding = queue.add('claimed');
    await claimed.opened;

    const closed = reprise.close({ grace: '1s' });
    closing.open();
    started.get('long')?.addEventListener('abort', reply.open);
    await closed;
    added.push(await adding);

    const next = await openReprise(db.database, { background: false });
    const released = { status: 'queued', running: false, attempts: 0, history: [] };
    expect(await Promise.all(added.map(({ id }) => next.job(id)))).toMatchObject([
      { status: 'succeeded', history: historyOf('succeeded') },
      released,
      released,
      released,
    ]);
    expect([...started].map(([name, { aborted }]) => [name, aborted])).toEqual([
      ['short', false],
      ['long', true],
      ['deaf', true],
    ]);
    expect(errors).toEqual([]);
  });

  it('returns an entry to the status it had', async () => {
    const { database } = await store.create();
    const reprise = await openReprise(database);
    const started = gate();
    reprise.queue('work').work((job) => {
      started.open();
      return untilAborted(job);
    });
    const { id } = await reprise.queue('work').addFailed(1, { message: 'down', permanent: true });
    await reprise.dlq.replay(id);
    await started.opened;
    await reprise.close({ grace: 0 });

    expect(await (await openReprise(database)).job(id)).toMatchObject({
      status: 'replaying',
      running: false,
      attempts: 1,
    });
  });

  it('keeps what a finishing handler adds', async () => {
    const { database } = await store.create();
    const reprise = await openReprise(database);
    const [started, closing] = [gate(), gate()];
    reprise.queue('first').work(async () => {
      started.open();
      await closing.opened;
      return (await reprise.queue('second').add(2)).id;
    });
    const { id } = await reprise.queue('first').add(1);
    await started.opened;
    await Promise.all([reprise.close(), closing.open()]);

    const next = await openReprise(database);
    const { result } = await waitForJob(next, id, { status: 'succeeded' });
    expect(await next.job(result as string)).toMatchObject({ queue: 'second', status: 'queued' });
  });

  it('ends even while the database is down', async () => {
    const refused = gate();
    const { reprise, errors } = await openIntercepted(await store.create(), ({ kinds, run }) => {
      if (!kinds.includes('outcome')) return run();
      refused.open();
      return outage();
    });
    reprise.queue('work').work(() => {});
    await reprise.queue('work').add(1);
    await refused.opened;

    await reprise.close({ grace: 0 });
    expect(errors).toMatchObject([{ code: 'unavailable' }]);
  });
});
