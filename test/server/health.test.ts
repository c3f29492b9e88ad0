import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { closedPort, startReceiver } from '../support/receiver.ts';
import { folderWithConfig, runServe } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';

test.each([
  ['--port', [], 401],
  ['--health-port', ['--no-http'], 404],
  ['--health-port', [], 404],
])('the health checks on %s with %j tell the truth from start to stop', async (portFlag, flags, otherStatus) => {
  const held: ServerResponse[] = [];
  const { url } = await startReceiver((response) => held.push(response));
  const folder = folderWithConfig(`
queues: { orders: { webhook: { url: "${url}" } } }
schedules: { often: { queue: orders, cron: "* * * * * *" } }`);
  const port = await closedPort();
  const client = apiClient(`http://127.0.0.1:${port}`, null);
  const statuses = () =>
    Promise.all(['/healthz', '/readyz', '/v1/admin/queues'].map(async (path) => (await client.get(path)).status));
  const whenNotServing = [200, 503, otherStatus === 404 ? 404 : 503];

  const lock = new Database(join(folder, 'reprise.db')).exec('pragma journal_mode = wal; begin immediate');
  const server = runServe(folder, {}, [portFlag, String(port), ...flags]);
  expect(await waitFor(statuses)).toEqual(whenNotServing);

  lock.close();
  await waitFor(async () => expect(await statuses()).toEqual([200, 200, otherStatus]));

  await waitFor(() => expect(held).toHaveLength(1));
  const exited = server.stop();
  await waitFor(() => expect(server.output.stderr).toContain('stopping'));
  expect(await statuses()).toEqual(whenNotServing);
  held[0]?.end();
  expect(await exited).toBe(0);
});

test('while it starts, a page of another site can read the 503 of an event route, and of no other route', async () => {
  const folder = folderWithConfig('{}');
  const port = await closedPort();
  const lock = new Database(join(folder, 'reprise.db')).exec('pragma journal_mode = wal; begin immediate');
  onTestFinished(() => void lock.close());
  runServe(folder, {}, ['--port', String(port)]);
  const ask = async (method: string, path: string) => {
    const { status, headers } = await fetch(`http://127.0.0.1:${port}${path}`, { method });
    return [status, headers.get('access-control-allow-origin'), headers.get('access-control-expose-headers')];
  };
  await waitFor(() => ask('GET', '/healthz'));

  for (const path of ['/v1/track', '/v1/t', '/v1/batch/', '/v1/import', '/v1/m']) {
    expect(await ask('OPTIONS', path), path).toEqual([204, '*', 'retry-after']);
    expect(await ask('POST', path), path).toEqual([503, '*', 'retry-after']);
  }
  for (const method of ['OPTIONS', 'POST'])
    expect(await ask(method, '/v1/queues/orders/jobs')).toEqual([503, null, null]);
});

test('a health port in use stops it, and names the flag', async () => {
  const { port } = await startReceiver();
  const { exited, output } = runServe(folderWithConfig('{}'), { REPRISE_HEALTH_PORT: String(port) });
  expect([await exited, output.stderr]).toEqual([1, expect.stringContaining('choose another with --health-port')]);
});
