import sql from 'sql-template-tag';
import { expect, it, vi } from 'vitest';
import { type ExportedEntry, RawJson } from '../../src/index.ts';
import { HOUR, openInstance, range } from '../conformance/instance.ts';
import { describeEachStore } from '../support/stores.ts';
import { declareShop, track } from './shop-pipeline.ts';

const LONG = 'é'.repeat(5000);
const withId = (field: string) => new RawJson(`{"type":"page","userId":"u",${field}}`);

describeEachStore('A pipeline', (store) => {
  it('takes each message id once in 24 hours: in a batch, across processes, and however odd the id', async () => {
    const here = await openInstance(store);
    const there = await here.another();
    const [{ shop, delivered }, other] = [declareShop(here.reprise), declareShop(there.reprise)];
    const texts = ['m', 'M', 'm ', '\0', '\ud800', '\ud801', `${LONG}1`, `${LONG}2`].map((id) => JSON.stringify(id));
    const ids = [...texts, '9007199254740992', '9007199254740993', '{"a":1}'];
    const events = ['messageId', 'message_id'].flatMap((name) => ids.map((id) => withId(`"${name}":${id}`)));
    const results = await Promise.all([shop.sendMany(events), other.shop.sendMany(events.toReversed())]);
    const fresh = results.flat().filter(({ jobs }) => jobs.some(({ duplicate }) => !duplicate));
    expect(fresh.map(({ jobs }) => jobs.map(({ duplicate }) => duplicate))).toEqual(ids.map(() => [false, false]));
    expect(Object.values(await delivered()).map(({ length }) => length)).toEqual([ids.length, ids.length]);

    const isDuplicate = async (pipeline = shop) => (await pipeline.send(events[0])).jobs[0].duplicate;
    expect(await isDuplicate(here.reprise.pipeline('app', { destinations: ['a'] }))).toBe(false);
    here.clock.skip(24 * HOUR - 1);
    expect(await isDuplicate()).toBe(true);
    here.clock.skip(1);
    expect(await isDuplicate()).toBe(false);
  });

  it('stores a batch, its keys and its dead letters in three calls of the database, or not at all', async () => {
    // What is cached for a second must not be read again because the machine is slow.
    vi.spyOn(performance, 'now').mockReturnValue(performance.now());
    let calls = 0;
    let broken = false;
    const { reprise, dlq } = await openInstance(store, {
      wrap: (driver) => ({
        ...driver,
        run(mode, statements) {
          calls++;
          const fails = broken && mode === 'write';
          return driver.run(mode, fails ? [...statements, { sql: sql`select missing from nowhere` }] : statements);
        },
      }),
    });
    const { shop } = declareShop(reprise);
    const batch = (name: string) => [...range(50).map((n) => track(name + n)), track(name, { type: 'trak' })];
    await shop.sendMany(batch('first'));
    broken = true;
    await expect(shop.sendMany(batch('second'))).rejects.toThrow();
    broken = false;
    expect((await dlq.jobs()).total).toBe(101);

    calls = 0;
    await shop.sendMany(batch('second'));
    // A read of the keys, a write, and now and then a block of ids.
    expect(calls).toBeLessThanOrEqual(3);
    expect((await dlq.jobs()).total).toBe(202);
  });

  it('loses no neighbour to an event that is larger than a row of D1', async () => {
    const { reprise, dlq } = await openInstance(store);
    const { shop, deliveredIds } = declareShop(reprise, { queues: { a: {} } });
    await shop.sendMany([track('1'), track('large', { text: 'x'.repeat(3_000_000) }), track('2')]);
    expect(await deliveredIds()).toEqual({ a: ['1', '2'] });
    expect((await dlq.search({ pipelineId: 'shop' })).events).toMatchObject([{ errorDetail: 'too_large' }]);
  });

  it('is still named by an entry after an export and an import, which also takes files without it', async () => {
    const [here, there] = [await openInstance(store), await openInstance(store)];
    await declareShop(here.reprise).shop.sendMany([track('1', { event: '' }), track('2', { event: '' })]);
    const exported: ExportedEntry[] = [];
    for await (const entry of await here.dlq.export({})) exported.push(entry);
    const { pipelineId: _, ...older } = exported[1];
    await there.dlq.import([exported[0], older as ExportedEntry]);
    expect((await there.dlq.search({ pipelineId: 'shop' })).events).toMatchObject([{ messageId: '1' }]);
    expect((await there.dlq.search({ q: '2' })).events).toMatchObject([{ pipelineId: null }]);
  });
});
