import pg from 'pg';
import sql from 'sql-template-tag';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { postgresDriver } from '../../src/store/postgres/postgres-driver.ts';
import { numbers, openReprise, waitForJob } from '../support/live-reprise.ts';
import { connect, freshSchema, postgresUrl } from '../support/postgres.ts';
import { expectWholeLife } from './whole-life.ts';

async function openOnPool(config: pg.PoolConfig = {}) {
  const { schema, url } = freshSchema();
  const pool = new pg.Pool({ connectionString: url, ...config });
  onTestFinished(() => pool.end());
  const reprise = await createReprise({ database: pool, schema });
  onTestFinished(() => reprise.close({ grace: 0 }));
  return { pool, reprise };
}

describe.skipIf(!postgresUrl)("The caller's pool", () => {
  it('is used, and is left open with its settings as they were', async () => {
    const { pool, reprise } = await openOnPool({ max: 1, query_timeout: 30_000 });
    let uses = 0;
    pool.on('acquire', () => uses++);
    await expectWholeLife(reprise);
    await reprise.close();
    expect(uses).toBeGreaterThan(0);
    expect((await pool.query(`select name from pg_settings where source = 'session'`)).rows).toEqual([]);
    expect(pool.idleCount).toBe(1);
  });

  it('does not deadlock when its only connection is in a transaction', async () => {
    const { pool, reprise } = await openOnPool({ max: 1 });
    const queue = reprise.queue('mail');
    const client = await pool.connect();
    onTestFinished(() => client.release());
    await client.query('begin');
    const inside = await queue.add('inside', { transaction: client });
    queue.work(() => {});
    await waitForJob(reprise, (await queue.add('outside')).id, { status: 'succeeded' });
    await client.query('commit');
    await waitForJob(reprise, inside.id, { status: 'succeeded' });
  });

  it('may read types in its own way', async () => {
    const { reprise } = await openOnPool({ types: { getTypeParser: () => () => 'garbled' } });
    await expectWholeLife(reprise);
  });
});

describe.skipIf(!postgresUrl)("Reprise's own pool", () => {
  it('keeps connections for adding however many slow searches there are', async () => {
    const { schema, url } = freshSchema();
    const reprise = await openReprise(url);
    const locker = await connect(url);
    await locker.query(`begin; lock ${schema}.reprise_audit`);
    const { store } = reprise[INSIDE].engine.runtime;
    const searches = Promise.allSettled(numbers(20).map(() => store.scan([{ sql: sql`select 1 from reprise_audit` }])));
    expect(await reprise.queue('mail').add(1)).toMatchObject({ duplicate: false });
    await locker.query('commit');
    await searches;
  });
});

it.skipIf(!postgresUrl)('answers the calls that wait for a connection when it is closed', async () => {
  const driver = postgresDriver(postgresUrl ?? '', 'unused');
  const calls = Array.from({ length: 20 }, () => driver.run('read', [{ sql: sql`select 1 as one` }]));
  await driver.close();
  expect(await Promise.all(calls)).toEqual(calls.map(() => [[{ one: 1 }]]));
});
