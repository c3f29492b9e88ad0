import { describe, expect, it } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { openReprise } from '../support/live-reprise.ts';
import { connect, freshSchema, postgresUrl, query } from '../support/postgres.ts';
import { waitFor } from '../support/wait-for.ts';
import { expectWholeLife } from './whole-life.ts';

describe.skipIf(!postgresUrl)('A migration on PostgreSQL', () => {
  it('leaves nothing half done when its connection dies, and is made by the next process', async () => {
    const { schema, url } = freshSchema();
    await query(url, `create schema ${schema}`);
    // The second migration stops at this name until the rival's transaction ends.
    const rival = await connect(url);
    await rival.query(`begin; create table ${schema}.reprise_workers ()`);
    const [{ pid }] = (await rival.query('select pg_backend_pid() as pid')).rows;
    const starting = createReprise({ database: url }).catch((error) => error);
    const endBlocked = 'select pg_terminate_backend(pid) from pg_stat_activity where $1 = any(pg_blocking_pids(pid))';
    await waitFor(async () => expect(await query(url, endBlocked, [pid])).toHaveLength(1));
    expect(await starting).toMatchObject({ code: 'unavailable' });
    await rival.query('rollback');

    expect(await query(url, `select version from ${schema}.reprise_migrations`)).toEqual([{ version: 1 }]);
    expect(await query(url, `select to_regclass('${schema}.reprise_gates') as made`)).toEqual([{ made: null }]);
    await expectWholeLife(await openReprise(url));
  });
});
