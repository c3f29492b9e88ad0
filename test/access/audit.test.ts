import { raw } from 'sql-template-tag';
import { expect, it } from 'vitest';
import type { AuditSearch } from '../../src/index.ts';
import { auditStatement, auditTargetsStatement } from '../../src/store/queries/audit.ts';
import { MINUTE, openInstance, range, refusal, START } from '../conformance/instance.ts';
import { describeEachStore } from '../support/stores.ts';

describeEachStore('The audit log', (kind) => {
  it('is searched by actor, action, outcome, time and target', async () => {
    const { reprise, dlq, clock } = await openInstance(kind);
    const orders = reprise.queue('orders');
    const [a, b] = [await orders.add(1), await orders.add(2)];
    await dlq.as('user:oncall').discardMany([a.id, b.id]);
    clock.skip(MINUTE);
    await dlq.as('token:ci').restore(a.id);
    clock.skip(MINUTE);
    await expect(dlq.as('user:oncall').restore(a.id)).rejects.toMatchObject(refusal('wrong_status'));
    await dlq.as('token:ci').pauseQueue('orders');

    const cases: [AuditSearch, string[]][] = [
      [{ actor: 'user:oncall' }, ['restore refused', 'discard done']],
      [{ action: 'restore' }, ['restore refused', 'restore done']],
      [{ outcome: 'refused' }, ['restore refused']],
      [{ from: new Date(START + MINUTE), to: new Date(START + 2 * MINUTE) }, ['restore done']],
      [{ target: a.id }, ['restore refused', 'restore done', 'discard done']],
      [{ target: b.id }, ['discard done']],
      [{ target: 'orders' }, ['pause_queue done']],
      [{ target: a.id, actor: 'token:ci' }, ['restore done']],
      [{ target: 'job_' }, []],
    ];
    for (const [search, expected] of cases) {
      const { items, total } = await dlq.audit(search);
      expect([items.map(({ action, outcome }) => `${action} ${outcome}`), total]).toEqual([expected, expected.length]);
    }
    expect(await dlq.audit({ target: a.id, limit: 1, offset: 2 })).toMatchObject({ items: [{ count: 2 }], total: 3 });
  });

  it("finds a bulk action's record from any of its jobs", async () => {
    const { dlq, engine } = await openInstance(kind);
    const { store } = engine.runtime;
    const id = await store.otherIds.take();
    const record = { id, actor: 'library', action: 'discard_matching', outcome: 'done', count: 600 } as const;
    await store.write([await auditStatement(store, record)]);
    await store.write([auditTargetsStatement(id, range(500)), auditTargetsStatement(id, range(600))]);
    for (const target of ['job_1', 'job_599'])
      expect(await dlq.audit({ target })).toMatchObject({ items: [{ id: `audit_${id}`, targets: [] }], total: 1 });
    expect((await dlq.audit({ target: 'job_600' })).total).toBe(0);
  });

  it('cannot be changed, even with SQL', async () => {
    const { reprise, dlq, engine } = await openInstance(kind);
    await dlq.pauseQueue(reprise.queue('orders').name);
    const before = await dlq.audit({ target: 'orders' });
    const changes = [
      "update reprise_audit set actor = 'other'",
      'delete from reprise_audit',
      "update reprise_audit_targets set target = 'other'",
      'delete from reprise_audit_targets',
      ...(kind.name === 'PostgreSQL'
        ? ['truncate reprise_audit', 'truncate reprise_audit_targets']
        : ['insert or replace into reprise_audit select * from reprise_audit']),
    ];
    for (const change of changes)
      await expect(engine.runtime.store.write([{ sql: raw(change) }]), change).rejects.toThrow('append-only');
    expect([before.total, await dlq.audit({ target: 'orders' })]).toEqual([1, before]);
  });
});
