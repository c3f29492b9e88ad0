import pg from 'pg';
import sql from 'sql-template-tag';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createReprise, type Reprise } from '../../src/index.ts';
import { migrate } from '../../src/store/migrate.ts';
import { postgresDriver } from '../../src/store/postgres/postgres-driver.ts';
import { Store } from '../../src/store/store.ts';
import { numbers, openReprise, waitForCounts } from '../support/live-reprise.ts';
import { connect, freshDatabase, freshSchema, query, superuserUrl, uniqueName, urlWith } from '../support/postgres.ts';
import { startPostgresCluster } from '../support/postgres-cluster.ts';
import { waitFor } from '../support/wait-for.ts';
import { pgbouncer, startPgBouncer } from './pgbouncer.ts';

/** A new database for a role to which limits apply, as they do not to a superuser. */
async function limited(kind: 'role' | 'database', limit: number) {
  const { name, url: admin } = await freshDatabase();
  const role = uniqueName('role');
  await query(admin, `create role ${role} login; grant create on database ${name} to ${role}`);
  const setLimit = (to: number) =>
    query(admin, `alter ${kind} ${kind === 'role' ? role : name} connection limit ${to}`);
  await setLimit(limit);
  return { admin, role, setLimit, url: urlWith(admin, { username: role }) };
}

/** Adds, reads, searches and runs jobs all at once, and expects no call and no background task to fail. */
async function expectNoRefusal(reprise: Reprise) {
  const errors: unknown[] = [];
  reprise.on('error', (error) => errors.push(error));
  const mail = reprise.queue('mail');
  mail.work(() => {});
  await Promise.all(
    numbers(12).map(async (caller) => {
      for (const round of numbers(3)) {
        const { id } = await mail.add(round, caller % 2 ? { key: `${caller}-${round}` } : {});
        await Promise.all([reprise.job(id), reprise.dlq.jobs()]);
      }
    }),
  );
  await waitForCounts(reprise, { succeeded: 36 });
  expect(errors).toEqual([]);
}

describe.skipIf(!superuserUrl)('When PostgreSQL allows no more connections', () => {
  it.each([
    ['role', 1],
    ['database', 3],
  ] as const)('shares those that a %s limit of %i allows among all calls', async (kind, limit) => {
    await expectNoRefusal(await openReprise((await limited(kind, limit)).url));
  });

  it('does so at max_connections', async () => {
    const cluster = await startPostgresCluster();
    onTestFinished(cluster.stop);
    for (const setting of ['superuser_reserved_connections = 0', 'max_connections = 3'])
      await query(cluster.url('postgres'), `alter system set ${setting}`);
    await cluster.restart();
    await expectNoRefusal(await openReprise(cluster.url('postgres')));
  });

  it.skipIf(!pgbouncer)("does so at PgBouncer's max_client_conn", async () => {
    const url = await startPgBouncer(freshSchema(superuserUrl as string).url, 2, ['max_client_conn = 2']);
    await expectNoRefusal(await openReprise(url));
  });

  it.each([2, 10])("does so with the caller's pool of %i", async (max) => {
    const pool = new pg.Pool({ connectionString: (await limited('role', 2)).url, max });
    onTestFinished(() => pool.end());
    const reprise = await createReprise({ database: pool });
    onTestFinished(() => reprise.close({ grace: 0 }));
    await expectNoRefusal(reprise);
    await reprise.close();
    expect(pool.listenerCount('release')).toBe(0);
  });

  it('keeps a connection for writes beside slow searches, if need be the one that listens', async () => {
    const { admin, url } = await limited('role', 2);
    const store = new Store(postgresDriver(url, 'reprise'));
    onTestFinished(() => store.close());
    await migrate(store);
    store.hints?.listen(() => {});
    await waitFor(() => expect(store.hints?.isListening()).toBe(true));
    const locker = await connect(admin);
    await locker.query('begin; lock reprise.reprise_audit');
    const searches = Promise.all(numbers(6).map(() => store.scan([{ sql: sql`select 1 from reprise_audit` }])));
    const blocked = `select 1 from pg_locks where not granted and relation = 'reprise.reprise_audit'::regclass`;
    await waitFor(async () => expect(await query(admin, blocked)).not.toEqual([]));
    for (const _ of numbers(5)) await store.write([{ sql: sql`update reprise_counters set next = next + 1` }]);
    await locker.query('commit');
    await searches;
  });

  it('waits for the limit to be raised when it holds none, and names the limit if it is not', async () => {
    const { url, setLimit } = await limited('role', 0);
    const driver = postgresDriver(url, 'unused');
    onTestFinished(() => driver.close());
    const read = () => driver.run('read', [{ sql: sql`select 1 as one` }]);
    await expect(read()).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringMatching(/allows no more connections.*too many connections for role/),
    });
    const waiting = read();
    await setLimit(1);
    expect(await waiting).toEqual([[{ one: 1 }]]);
  });
});
