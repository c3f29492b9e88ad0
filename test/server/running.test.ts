import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { request, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { createTestReprise } from '../../src/testing/index.ts';
import { type Answer, startReceiver } from '../support/receiver.ts';
import { folderWithConfig, REPRISE, runProgram, startServe } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';

const JOBS = '/v1/queues/orders/jobs';

async function serveTo(answer: Answer, settings = '') {
  const { url } = await startReceiver(answer);
  const folder = folderWithConfig(
    `${settings}\nqueues:\n  orders: { webhook: { url: "${url}" }, retry: { delays: [1ms] } }`,
  );
  return { ...(await startServe(folder)), database: join(folder, 'reprise.db') };
}

/** A server with one delivery in flight, which has just been told to stop. */
async function stopWhileDelivering(signal: NodeJS.Signals, settings?: string) {
  const held: ServerResponse[] = [];
  const server = await serveTo((response) => held.push(response), settings);
  const { id } = (await server.post(JOBS, {})).json;
  await waitFor(() => expect(held).toHaveLength(1));
  void server.stop(signal);
  await waitFor(() => expect(server.output.stderr).toContain('stopping'));
  async function jobAfterExit() {
    expect(await server.exited).toBe(0);
    const reprise = await createTestReprise({ database: server.database });
    return reprise.job(id).finally(() => reprise.close());
  }
  return { server, delivery: held[0], jobAfterExit };
}

test('the log is JSON lines that tell of failures and actions, with no payload or query', async () => {
  const server = await serveTo((response) => response.writeHead(503).end(), 'logLevel: debug');
  const { id } = (await server.post(JOBS, { user_id: 'private-value' })).json;
  await waitFor(async () => expect((await server.get('/v1/admin/dlq?q=private-value')).json.total).toBe(1));
  await server.post(`/v1/admin/dlq/${id}/discard`);
  await server.stop();
  const lines = [
    { level: 'info', msg: 'started', url: server.url, time: expect.stringMatching(/^\d{4}-.*Z$/) },
    { level: 'info', id, queue: 'orders', attempts: 1, error: 'The receiver answered HTTP 503' },
    { level: 'warn', id, reason: 'exhausted', error_code: 'delivery_failed' },
    { level: 'info', method: 'POST', path: `/v1/admin/dlq/${id}/discard`, status: 200 },
    { level: 'info', msg: 'stopped' },
  ];
  for (const line of lines) expect(server.logs()).toContainEqual(expect.objectContaining(line));
  expect(server.output.stderr).not.toContain('private-value');
});

test('/readyz fails while claims fail and HTTP stays up, and then recovers', async () => {
  const server = await serveTo((response) => response.end());
  const statusOf = async (path: string) => (await server.get(path)).status;
  const alter = (sql: string) => new Database(server.database).exec(sql).close();
  expect(await statusOf('/readyz')).toBe(200);

  alter(`create trigger broken before update on reprise_live begin select raise(abort, 'No claims'); end`);
  const { id } = (await server.post(JOBS, {})).json;
  await waitFor(async () => expect(await statusOf('/readyz')).toBe(503));
  expect(await statusOf('/healthz')).toBe(200);
  const fault = expect.objectContaining({ level: 'error', msg: expect.stringContaining('No claims') });
  await waitFor(() => expect(server.logs()).toContainEqual(fault));

  alter('drop trigger broken');
  await waitFor(async () => expect((await server.get(`/v1/jobs/${id}`)).json.status).toBe('succeeded'));
  await waitFor(async () => expect(await statusOf('/readyz')).toBe(200));
});

test.each(['SIGTERM', 'SIGINT', 'SIGHUP'] as const)(
  '%s refuses new jobs and lets a running delivery finish',
  async (signal) => {
    const { server, delivery, jobAfterExit } = await stopWhileDelivering(signal);
    expect(server.logs()).toContainEqual(expect.objectContaining({ signal, msg: expect.stringContaining('stopping') }));
    expect(await server.post(JOBS, {})).toMatchObject({ status: 503, json: { error: { code: 'unavailable' } } });
    delivery.end();
    expect(await jobAfterExit()).toMatchObject({ status: 'succeeded', attempts: 1 });
  },
);

const hasPython = Boolean(process.env.CI) || spawnSync('python3', ['--version']).status === 0;

test.runIf(hasPython)('it stops cleanly when its terminal is closed', async () => {
  const closeTerminal = `
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0: os.execv(sys.argv[1], sys.argv[1:])
shown = b''
while b'listening' not in shown: shown += os.read(terminal, 1000)
os.close(terminal)
print(os.waitpid(pid, 0)[1])`;
  const command = ['python3', '-c', closeTerminal, ...REPRISE, 'serve', '--port', '0'];
  const { exited, output } = runProgram(command, folderWithConfig('{}'), { PATH: process.env.PATH ?? '' });
  expect([await exited, output]).toEqual([0, { stdout: '0\n', stderr: '' }]);
});

test('a delivery that outlasts the grace is released with no attempt used', async () => {
  const { jobAfterExit } = await stopWhileDelivering('SIGTERM', 'grace: 100ms');
  expect(await jobAfterExit()).toMatchObject({ status: 'queued', attempts: 0 });
});

test('a later signal ends it without waiting', async () => {
  const { server } = await stopWhileDelivering('SIGINT', 'grace: 1h');
  const repeat = setInterval(() => server.stop('SIGINT'), 100);
  expect(await server.exited.finally(() => clearInterval(repeat))).toBe(1);
});

test('a request in progress at SIGTERM is answered', async () => {
  const server = await serveTo((response) => response.end());
  const headers = { authorization: `Bearer ${server.token}`, expect: '100-continue' };
  const sending = request(server.url + JOBS, { method: 'POST', headers });
  await once(sending, 'continue');
  const exited = server.stop();
  await waitFor(() => expect(server.output.stderr).toContain('stopping'));
  const [response] = await once(sending.end('{}'), 'response');
  expect([response.resume().statusCode, await exited]).toEqual([202, 0]);
});
