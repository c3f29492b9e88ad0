import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import express from 'express';
import { Hono } from 'hono';
import { expect, onTestFinished, test } from 'vitest';
import { createHandler, type HttpHandler, toNodeListener } from '../../src/http/index.ts';
import type { Reprise } from '../../src/index.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { apiClient } from '../support/api-client.ts';
import { visitor } from '../support/visitor.ts';

const { Request: NativeRequest, Response: NativeResponse } = globalThis;
const authorize = () => ({ name: 'oncall', role: 'admin' }) as const;

async function open() {
  const reprise = await createTestReprise();
  onTestFinished(() => reprise.close());
  reprise.queue('a/b', {});
  return reprise;
}

async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return apiClient(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, null);
}

const at = (reprise: Reprise, basePath?: string) => createHandler(reprise, { authorize, basePath });

const HOSTS: Record<string, (reprise: Reprise) => RequestListener> = {
  'node:http': (reprise) => toNodeListener(at(reprise, '/ops/Fehler ü/')),
  Express: (reprise) =>
    express()
      .use('/ops/:name', toNodeListener(at(reprise)))
      .use(express.json()),
  'Express, with basePath': (reprise) => express().use('/ops', toNodeListener(at(reprise, '/ops/Fehler%20%C3%BC'))),
  Hono: (reprise) => {
    const app = new Hono().all('/ops/*', (context) => at(reprise, '/ops/Fehler ü')(context.req.raw));
    return toNodeListener(app.fetch as HttpHandler);
  },
};

test.each(Object.entries(HOSTS))('it works under a path in %s, and leaves the globals alone', async (_, mount) => {
  const reprise = await open();
  const client = await serve(mount(reprise));
  const headers = { 'content-type': 'application/json' };
  const added = await client.post('/ops/Fehler ü/v1/queues/a%2Fb/jobs?delay=1m', '{"a":1.10}', headers);
  expect(added.status, added.text).toBe(202);
  await client.post(`/ops/Fehler ü/v1/admin/dlq/${added.json.id}/discard`);
  expect((await client.get(`/ops/Fehler ü/v1/admin/jobs/${added.json.id}/payload`)).text).toBe('{"a":1.10}');
  expect((await reprise.dlq.audit()).items).toMatchObject([
    { actor: 'user:oncall', action: 'read_payload' },
    { actor: 'user:oncall', action: 'discard' },
  ]);
  expect([Request, Response]).toEqual([NativeRequest, NativeResponse]);
});

test('it needs no basePath where a router strips the path, and answers nowhere outside one', async () => {
  const reprise = await open();
  expect((await new Hono().mount('/ops', at(reprise)).request('/ops/v1/session')).status).toBe(200);
  for (const path of ['/v1/session', '/opsx/v1/session', '/ops/../v1/session'])
    expect(await visitor(at(reprise, '/ops')).get(path)).toMatchObject({
      status: 404,
      text: expect.stringContaining('under /ops'),
    });
});

test("authorize sees what Express's own middleware found out", async () => {
  const handler = createHandler(await open(), { authorize: (_, request: express.Request) => request.res?.locals.user });
  const app = express().use((request, response, next) => {
    if (request.headers.cookie === 'app=1') response.locals.user = { name: 'oncall', role: 'viewer', team: 'ops' };
    next();
  });
  const client = await serve(app.use('/ops', toNodeListener(handler)));
  expect(await client.get('/ops/v1/session')).toMatchObject({ status: 401, json: { accounts: false } });
  const { json } = await client.send('GET', '/ops/v1/session', undefined, { cookie: 'app=1' });
  expect(json).toEqual({ kind: 'external', name: 'oncall', role: 'viewer' });
});

test('a body that a parser has taken is refused, not read as empty', async () => {
  const client = await serve(express().use(express.json(), toNodeListener(at(await open()))));
  const post = (body?: object) =>
    client.post('/v1/admin/dlq/retry-waiting', body, { 'content-type': 'application/json' });
  const reply = await post({ filter: { queue: 'a/b' } });
  expect([reply.status, reply.json.error.message]).toEqual([500, expect.stringContaining('before express.json()')]);
  expect((await post()).status).toBe(200);
});

test.each([
  [undefined, 'say who gets in'],
  [{ authorize: undefined }, 'say who gets in'],
  [{ authorize, accounts: true }, 'say who gets in'],
  [{ accounts: false }, 'accounts'],
  [{ authorise: authorize }, 'Did you mean "authorize"?'],
  [{ authorize, adminToken: 'secret' }, 'adminToken goes with accounts'],
  [{ authorize, basePath: 'ops' }, 'starts with "/"'],
])('the options %o are refused', async (options, message) => {
  const reprise = await open();
  expect(() => createHandler(reprise, options as never)).toThrow(message);
});

test.each([true, 'admin', { name: 'oncall' }, { name: 'oncall', role: 'root' }, { name: '', role: 'admin' }])(
  'nobody gets in when authorize gives %o',
  async (identity) => {
    const reprise = await open();
    const faults: unknown[] = [];
    reprise.on('error', (error) => faults.push(error));
    expect(await visitor(createHandler(reprise, { authorize: () => identity as never })).check()).toBe(500);
    expect(String(faults)).toContain('authorize must give { name, role } or null');
  },
);

test('a body that is refused unread is left for the host to drain', async () => {
  const handler = createHandler(await open(), { accounts: true });
  const request = new Request('http://reprise.test/v1/queues/orders/jobs', { method: 'POST', body: '{}' });
  expect((await handler(request)).status).toBe(401);
  expect(await request.text()).toBe('{}');
});
