import { raw } from 'sql-template-tag';
import { expect, it } from 'vitest';
import type { AuditSearch } from '../../src/index.ts';
import { auditStatement } from '../../src/store/queries/access/audit.ts';
import { auditJobsStatement } from '../../src/store/queries/access/audit-targets.ts';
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
    // Two chunks that share blocks, with ids at both ends of one, and past 32 bits.
    const chunks = [
      [1, 47, 48, 95, 2 ** 40 + 31],
      range(20)
        .map((index) => 2 + 5 * index)
        .filter((job) => job !== 47),
    ];
    await store.write(chunks.map((jobs) => auditJobsStatement(id, jobs)));
    const found = [];
    for (const job of [...range(100), 2 ** 40 + 30, 2 ** 40 + 31, 2 ** 40 + 32]) {
      if ((await dlq.audit({ target: `job_${job}` })).total === 1) found.push(job);
    }
    expect(found).toEqual(chunks.flat().sort((a, b) => a - b));
    expect(await dlq.audit({ target: 'job_1' })).toMatchObject({ items: [{ id: `audit_${id}`, targets: [] }] });
  });

  it('cannot be changed, even with SQL', async () => {
    const { reprise, dlq, engine } = await openInstance(kind);
    await dlq.pauseQueue(reprise.queue('orders').name);
    await engine.runtime.store.write([auditJobsStatement(1, [1])]);
    const before = await dlq.audit({ target: 'orders' });
    const changes = [
      "update reprise_audit set actor = 'other'",
      'delete from reprise_audit',
      "update reprise_audit_targets set target = 'other'",
      'delete from reprise_audit_targets',
      'update reprise_audit_blocks set members = 0',
      'delete from reprise_audit_blocks',
      ...(kind.name === 'PostgreSQL'
        ? ['truncate reprise_audit', 'truncate reprise_audit_targets', 'truncate reprise_audit_blocks']
        : ['insert or replace into reprise_audit select * from reprise_audit']),
    ];
    for (const change of changes)
      await expect(engine.runtime.store.write([{ sql: raw(change) }]), change).rejects.toThrow('append-only');
    expect([before.total, await dlq.audit({ target: 'orders' })]).toEqual([1, before]);
  });
});
