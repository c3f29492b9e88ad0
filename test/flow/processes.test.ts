import { expect, it } from 'vitest';
import { expireLeases } from '../support/expire-leases.ts';
import { historyOf, numbers, openFresh, openReprise, waitForCounts } from '../support/live-reprise.ts';
import { closedPort, startReceiver } from '../support/receiver.ts';
import { folderWithConfig, runServe, startServe } from '../support/server-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

/** A folder whose configuration delivers the queue `orders` to `url`. */
function configure(database: string, url: string, options: object = {}) {
  return folderWithConfig(JSON.stringify({ database, queues: { orders: { webhook: { url }, ...options } } }));
}

async function startWorker(folder: string, env?: Record<string, string>) {
  const worker = runServe(folder, env, ['--no-http']);
  await waitFor(() => expect(worker.output.stdout, worker.output.stderr).toContain('with no HTTP'));
  return worker;
}

it('refuses --no-workers together with --no-http', async () => {
  const { exited, output } = runServe(folderWithConfig('{}'), {}, ['--no-workers', '--no-http']);
  expect(await exited).toBe(1);
  expect(output.stderr).toContain('there is nothing to run');
});

describeEachAddressableStore('Separate processes', (store) => {
  it('take jobs with --no-workers and deliver them with --no-http, and each outlives the other', async () => {
    const receiver = await startReceiver();
    const folder = configure((await store.create()).database, receiver.url, { rateLimit: { max: 50, per: '1s' } });
    const api = await startServe(folder, {}, ['--no-workers']);
    const orders = async () => (await api.get('/v1/admin/queues/orders')).json;
    await api.post('/v1/queues/orders/jobs', { n: 1 });
    expect(await orders()).toMatchObject({ kind: 'webhook', rate_limit: { max: 50 }, held: { reason: 'no_worker' } });
    expect((await api.get('/readyz')).status).toBe(200);

    // The port is taken, so a worker that tried to listen would not start.
    const port = { REPRISE_PORT: new URL(api.url).port };
    const first = await startWorker(folder, port);
    await waitFor(async () => expect(await orders()).toMatchObject({ workers: 1, counts: { succeeded: 1 } }));
    expect(await first.stop()).toBe(0);
    expect((await api.get('/v1/admin/workers')).json.total).toBe(0);

    expect((await api.post('/v1/queues/orders/jobs', { n: 2 })).status).toBe(202);
    await api.stop('SIGKILL');
    expect(receiver.requests).toHaveLength(1);
    await startWorker(folder, port);
    await waitFor(() => expect(receiver.requests.map(({ body }) => String(body))).toEqual(['{"n":1}', '{"n":2}']));
  });

  it('leave the first admin token to the one that has HTTP', async () => {
    const folder = configure((await store.create()).database, `http://127.0.0.1:${await closedPort()}`);
    await startWorker(folder);
    const api = await startServe(folder, {}, ['--no-workers']);
    expect((await api.get('/v1/admin/workers')).json).toMatchObject({ items: [{ queues: ['orders'] }] });
  });

  it('share one rate limit', async () => {
    const { reprise, database } = await openFresh(store);
    const receiver = await startReceiver();
    const folder = configure(database, receiver.url, { rateLimit: { max: 20, per: '500ms' } });
    await Promise.all(numbers(3).map(() => startWorker(folder)));
    const startedAt = performance.now();
    await reprise.queue('orders').addMany(numbers(61));

    await waitForCounts(reprise, { succeeded: 61 });
    expect(performance.now() - startedAt).toBeGreaterThan(1500);
    expect(receiver.requests).toHaveLength(61);
  });

  it('probe a backlog of 1,000 one at a time, and the probe of one that is killed expires', async () => {
    const { database } = await store.create();
    const reprise = await openReprise(database);
    const receiver = await startReceiver((response) => response.writeHead(503).end());
    const breaker = { cooldown: '50ms', maxCooldown: '50ms' };
    const folder = configure(database, receiver.url, { breaker, lease: '1h', timeout: '1h', retry: { every: '1h' } });
    const state = async () => (await reprise.dlq.queue('orders')).breaker?.state;
    const prober = await startWorker(folder);
    await reprise.queue('orders').addMany(numbers(1000));
    await waitFor(async () => expect([await state(), (await reprise.dlq.stats()).running]).toEqual(['open', 0]));

    const unanswered: string[] = [];
    receiver.answer = (_, { body }) => unanswered.push(String(body));
    await waitFor(() => expect(unanswered).toHaveLength(1));
    await Promise.all(numbers(2).map(() => startWorker(folder)));
    expect([await state(), unanswered.length]).toEqual(['probing', 1]);

    await prober.stop('SIGKILL');
    const [lost] = (await reprise.dlq.jobs({ status: 'running' })).items;
    await expireLeases(reprise);
    await waitFor(async () => expect((await reprise.job(lost.id))?.history).toMatchObject(historyOf('lease_lost')));
    await waitFor(() => expect(unanswered).toHaveLength(2));
    expect(await reprise.dlq.stats()).toMatchObject({ running: 1, pending: 0 });
    expect([await state(), unanswered.length]).toEqual(['probing', 2]);
  });
});
