import { raw } from 'sql-template-tag';
import { expect, it } from 'vitest';
import { SegmentMerger } from '../../../src/engine/dlq/segment-merger.ts';
import { readMergeSteps } from '../../../src/store/queries/dlq/search-segments.ts';
import { describeEachStore } from '../../support/stores.ts';
import { type Instance, idsOf, openInstance, range } from '../instance.ts';

const GROUP_ENTRIES = 16 * 8192;

/** Another process, which finds that so many entries have been made. */
async function after(instance: Instance, entries: number) {
  await instance.engine.runtime.store.write([
    { sql: raw(`update reprise_counters set next = ${entries} where name = 'entries'`) },
  ]);
  return instance.another();
}

async function addKeyed({ reprise }: Instance, names: string[]) {
  const queue = reprise.queue('mail');
  return idsOf(
    await Promise.all(names.map((name) => queue.addFailed({ message_id: name, user_id: 'all' }, { message: 'Down' }))),
  );
}

async function segmentsOf({ engine }: Instance) {
  const select = raw('select distinct segment from reprise_search_hashes order by segment');
  return (await engine.runtime.store.rows<{ segment: number }>({ sql: select })).map(({ segment }) => segment);
}

async function find({ dlq }: Instance, q: string) {
  return idsOf((await dlq.search({ q, status: 'all' })).events).sort();
}

describeEachStore('The search index', (store) => {
  it('finds and forgets every entry before, during and after a merge', async () => {
    const first = await openInstance(store);
    const names = range(12).map((index) => `${index}-message`);
    const ids = [
      ...(await addKeyed(first, names.slice(0, 6))),
      ...(await addKeyed(await after(first, GROUP_ENTRIES - 100), names.slice(6, 9))),
      ...(await addKeyed(await after(first, 2 * GROUP_ENTRIES), names.slice(9))),
    ];
    const expectFound = async () => {
      expect(await Promise.all(names.map((name) => find(first, name)))).toEqual(ids.map((id) => [id]));
      expect(await find(first, 'all')).toEqual(ids.toSorted());
    };
    expect(await segmentsOf(first)).toEqual([0, 15, 32]);
    await expectFound();

    const { store: database } = first.engine.runtime;
    const steps = await readMergeSteps(database);
    await database.write(steps.slice(0, steps.length / 2));
    expect((await segmentsOf(first)).slice(0, 2)).toEqual([-1, 0]);
    await expectFound();
    await database.write(steps);
    expect(await segmentsOf(first)).toEqual([-1, 32]);
    expect(await readMergeSteps(database)).toEqual([]);

    // This process still has numbers of the first segment.
    names.push('late');
    ids.push(...(await addKeyed(first, ['late'])));
    expect(await segmentsOf(first)).toEqual([-1, 0, 32]);
    await expectFound();

    await first.dlq.removeMany(ids);
    expect(await segmentsOf(first)).toEqual([]);
    expect(await find(first, 'all')).toEqual([]);
  });

  it('is merged step by step, up to the newest group', async () => {
    const first = await openInstance(store);
    await addKeyed(first, ['a']);
    await addKeyed(await after(first, GROUP_ENTRIES), ['b']);
    const merger = new SegmentMerger(first.engine.runtime.store);
    for (const _ of range(128)) await merger.step();
    expect(await segmentsOf(first)).toEqual([-1, 16]);
    expect(await merger.step()).toBeNull();
  });
});
