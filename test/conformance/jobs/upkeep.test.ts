import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import type { Driver } from '../../../src/store/driver.ts';
import { inputOf, insertInput, integer } from '../../../src/store/statement.ts';
import { describeEachStore } from '../../support/stores.ts';
import { type Instance, openInstance, range } from '../instance.ts';
import { addEntries } from '../situations.ts';

async function succeed({ reprise }: Instance, queue: string, count: number) {
  await reprise.queue(queue).addMany(range(count));
  await reprise.drain();
}

/** Puts search keys in the first segment of two groups, so that the older group is ready to be merged. */
function addOldSearchKeys({ engine }: Instance) {
  const keys = [-(2 ** 31), 0, 2 ** 31 - 1].flatMap((hash) => [0, 16].map((segment) => ({ segment, hash })));
  const columns = {
    segment: integer(({ segment }) => segment),
    hash: integer(({ hash }) => hash),
    job_id: integer(() => 1),
  };
  return engine.runtime.store.write([insertInput('reprise_search_hashes', inputOf(keys, columns))]);
}

describeEachStore('Upkeep', (store) => {
  it('prunes a queue that no process works, by the retention that its last worker had', async () => {
    const first = await openInstance(store);
    for (const [name, retention] of Object.entries({ short: '2s', long: '30d' } as const)) {
      first.reprise.queue(name, { retention, resolvedRetention: retention }).work(() => {});
      await first.reprise.queue(name).addFailed(1, new Error('Down'));
      await succeed(first, name, 3);
    }
    await first.reprise.advance('1m');
    await succeed(first, 'short', 3);
    await first.reprise.close();

    const { reprise, dlq } = await first.another({ retention: 1 });
    await reprise.advance('8d');
    expect(await dlq.stats({ queue: 'short' })).toMatchObject({ succeeded: 0, resolved: 0 });
    expect(await dlq.stats({ queue: 'long' })).toMatchObject({ succeeded: 3, resolved: 1 });
  });

  it('prunes a quiet queue while a busy one still has more', async () => {
    const instance = await openInstance(store, { retention: 2000 });
    const { reprise, dlq, clock, engine } = instance;
    for (const name of ['busy', 'quiet']) reprise.queue(name).work(() => {});
    for (const _ of range(10)) await succeed(instance, 'busy', 300);
    await succeed(instance, 'quiet', 100);
    clock.skip('3s');

    await engine.parts.upkeep.housekeeper.runOnce();
    expect(await dlq.stats({ queue: 'quiet' })).toMatchObject({ succeeded: 0 });
    expect((await dlq.stats({ queue: 'busy' })).succeeded).toBeGreaterThan(1000);
  });

  it('sends and reads no more for a hundred jobs beside 600 idle queues than beside 100', async () => {
    async function rowsBeside(idleQueues: number) {
      let rows = 0;
      const wrap = (driver: Driver): Driver => ({
        ...driver,
        async run(mode, statements) {
          const results = await driver.run(mode, statements);
          rows +=
            results.flat().length + statements.reduce((sum, { input }) => sum + (input?.[0].values.length ?? 0), 0);
          return results;
        },
      });
      const instance = await openInstance(store, { wrap });
      for (const index of range(idleQueues)) instance.reprise.queue(`idle-${index}`).work(() => {});
      instance.reprise.queue('work').work(() => {});
      await succeed(instance, 'work', 1);
      rows = 0;
      for (const _ of range(4)) await succeed(instance, 'work', 25);
      await instance.dlq.stats();
      return rows;
    }
    expect(await rowsBeside(600)).toBeLessThan((await rowsBeside(100)) + 100);
  });

  it('feeds the replays of a queue that it serves without a handler', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq, engine, worker } = instance;
    await addEntries(instance, 'remote', 2);
    await dlq.replayMatching({ confirmCount: 2 });
    await reprise.drain();
    expect(await worker.claim('remote')).toEqual([]);

    engine.parts.upkeep.serve('remote');
    await reprise.drain();
    expect(await worker.claim('remote')).toHaveLength(2);
    expect(await dlq.queue('remote')).toMatchObject({ workers: 1 });
  });

  it('merges the search index during a tick', async () => {
    const instance = await openInstance(store);
    await addOldSearchKeys(instance);
    await instance.reprise.tick({ budget: '1m' });
    const segments = await instance.engine.runtime.store.rows({
      sql: sql`select distinct segment from reprise_search_hashes order by segment`,
    });
    expect(segments).toEqual([{ segment: -1 }, { segment: 16 }]);
  });

  it('reports a merge that fails, and neither fails the tick nor stops being ready', async () => {
    const wrap = (driver: Driver): Driver => ({
      ...driver,
      run: (mode, statements) =>
        statements[0].name === 'mergeSearchSegments'
          ? Promise.reject(new Error('No merge'))
          : driver.run(mode, statements),
    });
    const instance = await openInstance(store, { wrap });
    const { reprise, engine, backgroundErrors } = instance;
    await addOldSearchKeys(instance);
    reprise.queue('work').work(() => {});
    await reprise.queue('work').add(1);
    expect(await reprise.tick()).toEqual({ attempts: 1 });

    engine.parts.upkeep.merger.start();
    await expect.poll(() => engine.parts.upkeep.merger.failing, { timeout: 30_000 }).toBe(true);
    expect(await reprise.isReady()).toBe(true);
    expect(backgroundErrors.splice(0)).toMatchObject([{ message: 'No merge' }, { message: 'No merge' }]);
  });
});
