import pg from 'pg';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { gate, historyOf, numbers, openReprise, waitForCounts, waitForJob } from '../support/live-reprise.ts';
import { freshDatabase, query, superuserUrl, uniqueName, urlWith } from '../support/postgres.ts';
import { startPostgresCluster } from '../support/postgres-cluster.ts';
import { startReceiver } from '../support/receiver.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';
import { proxiedSchema } from './proxied.ts';

const UNAVAILABLE = { status: 503, json: { error: { code: 'unavailable' } } };

async function serveOrders(database: string) {
  const receiver = await startReceiver();
  const folder = folderWithConfig(`queues: { orders: { webhook: { url: "${receiver.url}" } } }`);
  const server = await startServe(folder, { REPRISE_DATABASE: database, REPRISE_ADMIN_TOKEN: 'the-admin-token' });
  const add = (name: string) => server.post('/v1/queues/orders/jobs', { name });
  return {
    ...server,
    add,
    /** Waits until the server is ready and has delivered one more job, and gives the names of all it delivered. */
    async recover() {
      await waitFor(async () => expect(await server.get('/readyz')).toMatchObject({ status: 200 }));
      await waitFor(async () => expect(await add('after')).toMatchObject({ status: 202 }));
      const delivered = () => receiver.requests.map(({ body }) => JSON.parse(String(body)).name);
      await waitFor(() => expect(delivered()).toContain('after'));
      return delivered();
    },
  };
}

/** Starts a job, and lets its handler return only once `fault` has struck. Resolves when its outcome has been refused. */
async function endJobDuring(database: string, fault: () => Promise<unknown>) {
  const reprise = await openReprise(database);
  reprise.on('error', () => {});
  const [started, struck] = [gate(), gate()];
  let runs = 0;
  reprise.queue('mail').work(async () => {
    started.open();
    await struck.opened;
    return ++runs;
  });
  const { id } = await reprise.queue('mail').add(1);
  await started.opened;
  await fault();
  struck.open();
  for (const _ of numbers(3)) await expect(reprise.queue('mail').add(2)).rejects.toThrow();
  return () => waitForJob(reprise, id, { status: 'succeeded', result: 1, history: historyOf('succeeded') });
}

describe.skipIf(!superuserUrl)('While PostgreSQL is away', () => {
  it('after a crash, refuses adds, keeps an outcome for later, and resumes by itself', async () => {
    const cluster = await startPostgresCluster();
    onTestFinished(cluster.stop);
    const server = await serveOrders(cluster.url('postgres'));
    const recorded = await endJobDuring(cluster.url('postgres'), cluster.stopImmediately);

    expect(await server.add('during')).toMatchObject(UNAVAILABLE);
    expect(await server.get('/readyz')).toMatchObject(UNAVAILABLE);
    expect(await server.get('/healthz')).toMatchObject({ status: 200 });

    await cluster.restart();
    await recorded();
    expect(await server.recover()).toEqual(['after']);
    expect(await server.stop()).toBe(0);
  });

  it('keeps an outcome for later when its role is shut out', async () => {
    const { name, url } = await freshDatabase();
    const role = uniqueName('role');
    await query(url, `create role ${role} login; grant create on database ${name} to ${role}`);
    const recorded = await endJobDuring(urlWith(url, { username: role }), async () => {
      await query(url, `alter role ${role} nologin`);
      await query(url, 'select pg_terminate_backend(pid, 10000) from pg_stat_activity where usename = $1', [role]);
    });
    await query(url, `alter role ${role} login`);
    await recorded();
  });

  it('leaves the connections to a server that has become read-only', async () => {
    const { name, url } = await freshDatabase();
    await query(url, `alter database ${name} set default_transaction_read_only = on`);
    const pool = new pg.Pool({ connectionString: url });
    onTestFinished(() => pool.end());
    await expect(createReprise({ database: pool })).rejects.toMatchObject({ code: 'unavailable' });

    // As after a failover, only new connections can write.
    await query(superuserUrl as string, `alter database ${name} reset default_transaction_read_only`);
    await (await createReprise({ database: pool })).close();
  });

  it('in silence, is soon not ready, fails all waiting adds together, and resumes by itself', async () => {
    const { schema, proxied, proxy } = await proxiedSchema();
    const server = await serveOrders(proxied);
    const reprise = await openReprise(proxied);
    const pool = new pg.Pool({ connectionString: proxied, idleTimeoutMillis: 1 }).on('error', () => {});
    const onPool = await createReprise({ database: pool, schema });
    onTestFinished(() => onPool.close());
    for (const instance of [reprise, onPool]) instance.on('error', () => {});
    reprise.queue('mail').work(() => {});
    await reprise.queue('mail').add('before');
    await waitForCounts(reprise, { succeeded: 1 });

    proxy.blackOut();
    // These fill twenty-five batches. If each waited for its own timeout, the test would run out of time.
    const adds = numbers(500).map(() => reprise.queue('mail').add('x'.repeat(200_000)));
    const refused = Promise.allSettled([...adds, onPool.queue('mail').add('during')]);
    const posted = server.add('during');
    const readiness = Promise.all([reprise.isReady(), onPool.isReady(), server.get('/readyz')]);
    expect(await Promise.race([readiness, posted])).toMatchObject([false, false, UNAVAILABLE]);
    expect(await posted).toMatchObject(UNAVAILABLE);
    expect(await refused).toMatchObject(Array(501).fill({ reason: { code: 'unavailable' } }));

    proxy.restore();
    // This avoids waiting for the timeout of each connection that will never answer.
    proxy.cut();
    expect(await server.recover()).toEqual(['after']);
    await waitFor(() => onPool.queue('mail').add('after'));
    await waitFor(async () => expect(await reprise.isReady()).toBe(true));
    await waitForCounts(onPool, { succeeded: 2, queued: 0 }, 'mail');
  });
});
