import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { describe, expect, it, onTestFinished } from 'vitest';
import { numbers, openFresh, openReprise, waitForCounts } from '../support/live-reprise.ts';
import { describeEachAddressableStore, postgres } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

describeEachAddressableStore('Order keys with several instances', (store) => {
  it('run one job at a time and in order, while jobs are added, fail and finish', async () => {
    const { database, reprise } = await openFresh(store);
    const instances = [reprise, await openReprise(database), await openReprise(database)];
    const done = numbers(8).map((): number[] => []);
    const running = new Set<number>();
    let overlaps = 0;
    const queues = instances.map((instance) => {
      const queue = instance.queue<{ key: number; step: number }>('orders', {
        order: { by: 'key' },
        retry: { delays: ['5ms'] },
      });
      queue.work(async ({ payload: { key, step }, attempt }) => {
        if (running.has(key)) overlaps++;
        running.add(key);
        await sleep(step % 3);
        running.delete(key);
        if (step % 7 === 0 && attempt === 1) throw new Error('Once');
        done[key]?.push(step);
      });
      return queue;
    });
    await Promise.all(
      numbers(8).map(async (key) => {
        for (const step of numbers(28)) await queues[(key + step) % 3]?.add({ key, step });
      }),
    );
    await waitForCounts(reprise, { succeeded: 8 * 24, resolved: 8 * 4 });
    expect(overlaps).toBe(0);
    expect(done).toEqual(numbers(8).map(() => numbers(28)));
  });
});

describe.skipIf(postgres.missing)("An order key in a caller's transaction", () => {
  async function begin() {
    const { database, reprise } = await openFresh(postgres);
    const queue = reprise.queue('orders');
    const runs: unknown[] = [];
    queue.work(({ payload }) => void runs.push(payload));
    const transaction = new pg.Client(database);
    await transaction.connect();
    onTestFinished(() => transaction.end());
    await transaction.query('begin');
    return { reprise, queue, runs, transaction };
  }

  it('holds up no other job of the key, and runs when it commits after them', async () => {
    const { reprise, queue, runs, transaction } = await begin();
    await queue.addMany(['late 1', 'late 2'], { orderKey: 'k', transaction });
    await queue.add('early', { orderKey: 'k' });
    await waitForCounts(reprise, { succeeded: 1 });
    await transaction.query('commit');
    await waitForCounts(reprise, { succeeded: 3 });
    expect(runs).toEqual(['early', 'late 1', 'late 2']);
  });

  it('leaves the rest in order when it rolls back', async () => {
    const { reprise, queue, runs, transaction } = await begin();
    await queue.add(1, { orderKey: 'k', delay: '100ms' });
    await queue.add(2, { orderKey: 'k', transaction });
    await queue.add(3, { orderKey: 'k' });
    await transaction.query('rollback');
    await waitForCounts(reprise, { succeeded: 2 });
    expect(runs).toEqual([1, 3]);
  });
});

describe.skipIf(postgres.missing)('The next job of an order key', () => {
  // A replace changes the row of a waiting job without the lock that is taken to choose heads.
  it('becomes the head although its row is changed while the job before it ends', async () => {
    const { database, reprise } = await openFresh(postgres);
    const queue = reprise.queue('orders');
    const other = new pg.Client(database);
    await other.connect();
    onTestFinished(() => other.end());
    await queue.addMany(['first', 'second'], { orderKey: 'k' });
    const live = `${new URL(database).searchParams.get('schema')}.reprise_live`;
    queue.work(async ({ payload }) => {
      if (payload === 'first') await other.query(`begin; update ${live} set size = size where token = 0`);
    });
    await waitFor(async () => {
      const waiting = 'select from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid))';
      expect((await other.query(waiting)).rowCount).toBe(1);
    });
    await other.query('commit');
    await waitForCounts(reprise, { succeeded: 2 });
  });
});
