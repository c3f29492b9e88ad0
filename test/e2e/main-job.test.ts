import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { closedPort, startReceiver, WEBHOOK_SECRET } from '../support/receiver.ts';
import { folderWithConfig, ROOT, runProgram, startServe } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

const EVENT = `{
  "type": "track", "event": "Order Completed", "message_id": "msg-7f3a",
  "properties": { "order_id": 9007199254740993, "total": 21.10, "item": "Café crème ☕" }
}
`;

/** A folder with the starter reprise.yaml, and the variables that point it at a port. */
function starter(port: number | string) {
  const env = { ORDERS_URL: `http://127.0.0.1:${port}/orders`, ORDERS_SECRET: WEBHOOK_SECRET };
  return [folderWithConfig(readFileSync(join(ROOT, 'reprise.yaml'))), env] as const;
}

test('an event fails, is retried and dead-lettered, survives kill -9, is found, and is replayed', async () => {
  const port = await closedPort();
  const [folder, env] = starter(port);
  const first = await startServe(folder, env);
  const { id } = (await first.post('/v1/queues/orders/jobs', EVENT)).json;
  await waitFor(async () => expect((await first.get(`/v1/jobs/${id}`)).json.status).toBe('pending'));
  await first.stop('SIGKILL');
  expect(first.logs().filter(({ msg }) => msg.includes('will be retried'))).toHaveLength(3);

  const api = apiClient((await startServe(folder, env)).url, first.token);
  const { requests } = await startReceiver(undefined, port);
  expect((await api.get('/v1/admin/dlq?q=msg-7f3a')).json).toMatchObject({
    total: 1,
    events: [{ id, reason: 'exhausted', attempts: 4, error_detail: 'ECONNREFUSED', event_name: 'Order Completed' }],
  });

  const replay = (body: object) => api.post('/v1/admin/dlq/replay-matching', { filter: { q: 'msg-7f3a' }, ...body });
  const { matched } = (await replay({ dry_run: true })).json;
  expect([matched, requests]).toEqual([1, []]);
  expect((await replay({ confirm_count: matched })).json).toMatchObject({ queued: 1, remaining: 0 });
  await waitFor(async () => expect((await api.get(`/v1/admin/dlq/${id}`)).json.status).toBe('resolved'));

  expect(requests.map(({ body }) => body)).toEqual([Buffer.from(EVENT)]);
  expect(new Webhook(WEBHOOK_SECRET).verify(requests[0].body, requests[0].headers)).toEqual(JSON.parse(EVENT));
});

test('the example receiver takes a signed delivery, and refuses an unsigned request', async () => {
  const command = [process.execPath, 'examples/receiver.mjs', '0'];
  const { output } = runProgram(command, ROOT, { ORDERS_SECRET: WEBHOOK_SECRET });
  await waitFor(() => expect(output.stdout).toContain('Receiving on'));
  const url = new URL(output.stdout.split(' ').at(-1) as string);
  expect((await fetch(url, { method: 'POST', body: '{}' })).status).toBe(401);

  const server = await startServe(...starter(url.port));
  const { id } = (await server.post('/v1/queues/orders/jobs', '{"total":21.10}')).json;
  await waitFor(() => expect(output.stdout).toContain('attempt 1, signature verified: {"total":21.10}'));
  await waitFor(async () => expect((await server.get(`/v1/jobs/${id}`)).json.status).toBe('succeeded'));
});

test('the example receiver needs no package until it is given a secret', async () => {
  const folder = tempFolder();
  copyFileSync(join(ROOT, 'examples/receiver.mjs'), join(folder, 'receiver.mjs'));
  const { output } = runProgram([process.execPath, 'receiver.mjs', '0'], folder, {});
  await waitFor(() => expect(output.stdout, output.stderr).toContain('Receiving on'));
  expect((await fetch(output.stdout.split(' ').at(-1) as string, { method: 'POST', body: '{}' })).status).toBe(204);
});
