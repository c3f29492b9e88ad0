import { expect, it } from 'vitest';
import { parseId } from '../../src/core/id.ts';
import { idsOf } from '../conformance/instance.ts';
import { describeEachStore } from '../support/stores.ts';
import { openIncident } from './incident.ts';

describeEachStore('An action on what matches', (store) => {
  it('leaves an entry that has taken the place of one that was counted', async () => {
    const { dlq, clock, ids } = await openIncident(store, { counted: 3, other: 2 });
    const { counted = [], other = [] } = ids;
    await dlq.discardMany(counted);
    const filter = { status: 'discarded' };
    const { matched, asOf } = await dlq.removeMatching({ filter, dryRun: true });
    clock.skip('1s');
    await dlq.restoreMany(counted.slice(1));
    await dlq.discardMany(other);
    expect(await dlq.removeMatching({ filter, asOf, confirmCount: matched })).toMatchObject({ removed: 1 });
    expect(idsOf((await dlq.search(filter)).events).sort()).toEqual(other.toSorted());
  });

  it("undoes a discard, and not someone else's later one", async () => {
    const { dlq, clock, ids } = await openIncident(store, { a: 2 });
    const [again = '', once] = ids.a ?? [];
    const { auditId } = await dlq.discardMatching({ confirmCount: 2 });
    clock.skip('1s');
    await dlq.restore(again);
    await dlq.discard(again);
    await dlq.restoreMatching({ filter: { auditId }, confirmCount: 1 });
    expect(idsOf((await dlq.search()).events)).toEqual([once]);
  });

  it('tells the later of two discards by time, whichever process holds the lower ids', async () => {
    const { dlq, clock, ids, another } = await openIncident(store, { a: 1 });
    const [id = ''] = ids.a ?? [];
    const { auditId } = await (await another()).dlq.discardMatching({ confirmCount: 1 });
    clock.skip('1s');
    await dlq.restore(id);
    await dlq.discard(id);
    const [later] = (await dlq.audit({ target: id })).items;
    expect(parseId('audit', later?.id ?? '')).toBeLessThan(parseId('audit', auditId) ?? 0);
    expect(await dlq.search({ status: 'discarded', auditId })).toMatchObject({ total: 0 });
    expect(await dlq.search({ status: 'discarded', auditId: later?.id })).toMatchObject({ total: 1 });
  });

  it('tells the later of two discards in one millisecond', async () => {
    const { dlq } = await openIncident(store, { a: 1 });
    const { auditId: earlier } = await dlq.discardMatching({ confirmCount: 1 });
    await dlq.restoreMatching({ confirmCount: 1 });
    const { auditId: later } = await dlq.discardMatching({ confirmCount: 1 });
    expect(await dlq.search({ status: 'discarded', auditId: earlier })).toMatchObject({ total: 0 });
    expect(await dlq.search({ status: 'discarded', auditId: later })).toMatchObject({ total: 1 });
  });

  it('counts neither an earlier action nor a refused one as the last to take an entry', async () => {
    const { dlq, clock, ids } = await openIncident(store, { a: 1 });
    const [id = ''] = ids.a ?? [];
    await dlq.discard(id);
    clock.skip('1s');
    await dlq.restoreMatching({ confirmCount: 1 });
    clock.skip('1s');
    const { auditId } = await dlq.discardMatching({ confirmCount: 1 });
    clock.skip('1s');
    await dlq.pauseQueue('mail');
    await expect(dlq.replay(id)).rejects.toMatchObject({ code: 'queue_paused' });
    const { items } = await dlq.audit({ target: id });
    const totals = [];
    for (const record of items) totals.push((await dlq.search({ status: 'all', auditId: record.id })).total);
    expect(items).toMatchObject([{ outcome: 'refused' }, { id: auditId }, {}, {}]);
    expect(totals).toEqual([0, 1, 0, 0]);
  });
});
