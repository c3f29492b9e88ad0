import { describe, expect, it } from 'vitest';
import { numbers, openReprise, waitForJob } from '../support/live-reprise.ts';
import { connect, freshSchema, query, superuserUrl } from '../support/postgres.ts';
import { pgbouncer, startPgBouncer } from './pgbouncer.ts';
import { expectWholeLife } from './whole-life.ts';

const bounced = (poolSize: number) => startPgBouncer(freshSchema(superuserUrl as string).url, poolSize);

describe.skipIf(!superuserUrl || !pgbouncer)('Through PgBouncer in transaction mode', () => {
  it("migrates from five instances at once, runs jobs, and joins a caller's transaction", async () => {
    const url = await bounced(3);
    const [worker, producer] = await Promise.all(numbers(5).map(() => openReprise(url)));
    await expectWholeLife(worker, producer);

    const client = await connect(url);
    await client.query('begin');
    const { id } = await producer.queue('life').add(99, { transaction: client });
    expect(await producer.job(id)).toBeNull();
    await client.query('commit');
    await waitForJob(producer, id, { status: 'succeeded' });
  });

  it('leaves nothing behind on the connections that it shares with other clients', async () => {
    const url = await bounced(1);
    await expectWholeLife(await openReprise(url));
    const traces = `
      select pg_listening_channels() union all
      select name from pg_prepared_statements union all
      select locktype from pg_locks where pid = pg_backend_pid() and locktype = 'advisory' union all
      select name from pg_settings where source = 'session' and name <> 'application_name'`;
    expect(await query(url, traces)).toEqual([]);
  });
});
