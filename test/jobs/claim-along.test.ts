import { expect, it } from 'vitest';
import type { Driver } from '../../src/store/driver.ts';
import type { StatementName } from '../../src/store/statement.ts';
import { openInstance } from '../conformance/instance.ts';
import { describeEachStore, type TestStore } from '../support/stores.ts';

/** An idle worker, and the kinds of each write that adds or claims. `refuse` fails the writes that it picks. */
async function openIdle(store: TestStore, refuse = (_kinds: string) => false) {
  const writes: string[] = [];
  const wrap = (driver: Driver): Driver => ({
    ...driver,
    run(mode, statements) {
      const has = (wanted: StatementName) => statements.some(({ name }) => name === wanted);
      const kinds = [has('addJobs') && 'add', has('claimJobs') && 'claim'].filter(Boolean).join();
      if (kinds) writes.push(kinds);
      return refuse(kinds) ? Promise.reject(new Error('Refused')) : driver.run(mode, statements);
    },
  });
  const instance = await openInstance(store, { wrap });
  const ran: unknown[] = [];
  const queue = instance.reprise.queue('mail');
  queue.work(({ payload }) => void ran.push(payload));
  await instance.engine.runDue(Infinity);
  const settled = () => instance.engine.parts.services.inFlight.idle(30_000);
  return { ...instance, queue, writes, ran, settled };
}

describeEachStore("An idle worker's claim", (store) => {
  it("shares an add's transaction, but not that of a keyed one, and takes nothing from a paused queue", async () => {
    const { queue, writes, ran, settled } = await openIdle(store);
    await queue.add(1);
    await settled();
    expect([writes[0], ran]).toEqual(['add,claim', [1]]);

    writes.length = 0;
    await queue.add(2, { key: 'k' });
    await settled();
    expect([writes[0], ran]).toEqual(['add', [1, 2]]);

    await queue.pause();
    await queue.add(3);
    await settled();
    expect(ran).toEqual([1, 2]);
  });

  it('goes by itself when the add is rolled back, and runs no job that was not stored', async () => {
    const { queue, writes, ran, settled, another } = await openIdle(store, (kinds) => kinds.includes('add'));
    await (await another()).reprise.queue('mail').add('earlier');
    await expect(queue.add('refused')).rejects.toThrow('Refused');
    await settled();
    expect([writes.slice(0, 3), ran]).toEqual([['add,claim', 'add', 'claim'], ['earlier']]);
  });

  it('does not fail the add when it fails itself', async () => {
    const { queue, settled, dlq, backgroundErrors } = await openIdle(store, (kinds) => kinds.includes('claim'));
    await queue.add(1);
    await settled();
    expect([(await dlq.stats()).queued, backgroundErrors.splice(0)]).toMatchObject([1, [{ message: 'Refused' }]]);
  });
});
