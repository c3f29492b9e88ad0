import { describe, expect, it } from 'vitest';
import { renderMetrics } from '../../src/stats/metrics.ts';
import { postgresDriver } from '../../src/store/postgres/postgres-driver.ts';
import { createRowsStatement } from '../../src/store/queries/groups/group-rows.ts';
import { newLease } from '../../src/store/queries/jobs/claims.ts';
import { ORDINARY_LANES } from '../../src/store/queries/jobs/lanes.ts';
import { openInstance } from '../conformance/instance.ts';
import { explainer } from '../postgres/explain.ts';
import { freshSchema } from '../support/postgres.ts';
import { postgres } from '../support/stores.ts';
import { eventsFor, Tenants, tenantNames } from './tenants.ts';

describe.skipIf(postgres.missing)('A queue with groups on PostgreSQL', () => {
  it('reads few rows to poll, to claim and to give metrics, however many jobs and groups there are', async () => {
    const { schema, url } = freshSchema();
    const { wrap, measure } = explainer(url, schema);
    const create = async () => ({ database: url, driver: (now?: () => number) => postgresDriver(url, schema, now) });
    const instance = await openInstance({ ...postgres, create }, { wrap });
    const groups = { by: 'tenant', concurrency: 5, rateLimit: { max: 1000, per: '1s' } } as const;
    const queue = new Tenants().serve(instance, { groups });
    await queue.addMany([...eventsFor(['flood'], 10_000), ...eventsFor(tenantNames(10_000), 1)]);
    const { store } = instance.engine.runtime;
    await store.write([createRowsStatement('hooks', tenantNames(10_000))]);
    const { dispatcher, workers } = instance.engine.parts;
    const request = { queue: 'hooks', lanes: ORDINARY_LANES, limit: 20 };
    const efforts = await measure(async () => {
      for (let claims = 0; claims < 2; claims++) {
        await dispatcher.poll(() => {});
        expect((await workers.get('hooks')?.runner.gate.claim(newLease(store, 30_000), request))?.jobs).toHaveLength(
          20,
        );
      }
    });
    await instance.dlq.pauseGroup('hooks', 'flood');
    efforts.push(...(await measure(() => renderMetrics(instance.engine))));
    efforts.push(...(await measure(() => Promise.all([instance.dlq.stats(), instance.dlq.blockedKeys('hooks')]))));
    expect(efforts.filter(({ rows }) => rows > 1000)).toEqual([]);
  });
});
