import { expect, it } from 'vitest';
import { openInstance } from '../conformance/instance.ts';
import { addEntries } from '../conformance/situations.ts';
import { describeEachStore } from '../support/stores.ts';

describeEachStore('A search of the audit log', (store) => {
  it('finds an actor exactly, or else by the name alone in any case', async () => {
    const { reprise, dlq } = await openInstance(store);
    reprise.queue('mail');
    const actors = ['token:olga', 'user:Olga', 'user:Olga2', 'user:olga@laptop', 'user:Ольга', 'user:cron', 'cron'];
    for (const actor of actors) await dlq.as(actor).discardMatching({ dryRun: true });
    const found = async (actor: string) => (await dlq.audit({ actor })).items.map((item) => item.actor).sort();
    for (const name of ['Olga', 'olga'])
      expect(await found(name)).toEqual(['token:olga', 'user:Olga', 'user:olga@laptop']);
    expect(await found('user:olga')).toEqual(['user:Olga']);
    expect(await found('ОЛЬГА')).toEqual(['user:Ольга']);
    expect(await found('cron')).toEqual(['cron']);
    expect(await found('olg')).toEqual([]);
  });

  it('leads from a bulk action to all its entries, whatever has taken them since', async () => {
    const instance = await openInstance(store);
    const { dlq } = instance;
    const [first] = await addEntries(instance, 'mail', 3);
    await addEntries(instance, 'sms', 2);
    const { auditId } = await dlq.discardMatching({ filter: { queue: 'mail' }, confirmCount: 3 });
    await dlq.restore(first);
    const total = async (filter: object) => (await dlq.search({ status: 'all', ...filter })).total;
    expect([await total({ auditId }), await total({ everInAudit: auditId })]).toEqual([2, 3]);
    expect(await total({ everInAudit: 'no such record' })).toBe(0);
  });
});
