import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { toGate } from '../../src/store/queries/flow/gates.ts';
import { claimPlanned } from '../../src/store/queries/groups/claim-planned.ts';
import { newLease } from '../../src/store/queries/jobs/claims.ts';
import { ORDINARY_LANES } from '../../src/store/queries/jobs/lanes.ts';
import { openInstance } from '../conformance/instance.ts';
import { describeEachStore } from '../support/stores.ts';
import { eventsFor, Tenants } from './tenants.ts';

describeEachStore('A claim on a queue with groups', (testStore) => {
  // Such a claim does not hold the gate, so on PostgreSQL two of them would deadlock on the groups' rows.
  it('touches the row of no group if another process has changed the gate first', async () => {
    const instance = await openInstance(testStore);
    const queue = new Tenants().serve(instance, { groups: { by: 'tenant', rateLimit: { max: 1, per: '1s' } } });
    await queue.addMany(eventsFor(['b', 'a'], 1));
    const { store } = instance.engine.runtime;
    const claimAtVersion = async (version: number) => {
      const { outdated } = await claimPlanned(
        store,
        newLease(store, 30_000),
        { queue: 'hooks', lanes: ORDINARY_LANES, limit: 2 },
        {
          ids: [],
          lastGroup: null,
          isExclusive: true,
          queueCharge: { gate: { ...toGate(undefined), version }, allowance: null, probe: null, ttlMs: null },
          allowances: ['b', 'a'].map((group) => ({ group, from: store.now(), intervalMs: 1000, count: 1 })),
          probes: [],
          deferred: [],
          toPark: [],
          toUnpark: [],
          readyTimes: [],
        },
      );
      return { outdated, rows: await store.rows({ sql: sql`select name from reprise_groups order by name` }) };
    };

    expect(await claimAtVersion(0)).toEqual({ outdated: false, rows: [{ name: 'a' }, { name: 'b' }] });
    await store.write([{ sql: sql`delete from reprise_groups` }]);
    expect(await claimAtVersion(0)).toEqual({ outdated: true, rows: [] });
  });
});
