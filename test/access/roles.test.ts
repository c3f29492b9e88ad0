import { describe, expect, test } from 'vitest';
import { createHandler, type HttpHandler } from '../../src/http/index.ts';
import { ROUTES } from '../../src/http/routes/index.ts';
import type { Reprise, Role } from '../../src/index.ts';
import { allowedOn } from '../support/route-roles.ts';
import { startApi } from '../support/start-api.ts';
import { bearer, PASSWORD, visitor } from '../support/visitor.ts';

const ROLES: Role[] = ['producer', 'worker', 'viewer', 'operator', 'admin'];
const fill = (path: string, id: string) => path.replace('{queue}', 'orders').replace(/\{\w+\}/g, id);
const accounts = (reprise: Reprise) => createHandler(reprise, { accounts: true, adminToken: 'secret' });

/** Signing out comes last. */
const IN_TURN = ROUTES.toSorted((a, b) => Number(a.path === '/v1/session') - Number(b.path === '/v1/session'));

const WAYS_IN = {
  async token(reprise: Reprise, role: Role) {
    return visitor(accounts(reprise), bearer((await reprise.tokens.create({ name: role, role })).token));
  },
  async password(reprise: Reprise, role: Role) {
    await reprise.users.create({ name: role, role, password: PASSWORD });
    const browser = visitor(accounts(reprise));
    await browser.signIn(role);
    return browser;
  },
  async authorize(reprise: Reprise, role: Role) {
    return visitor(createHandler(reprise, { authorize: () => ({ name: role, role }) }));
  },
};

const OWN_ACCOUNT = /^(post|delete) \/v1\/(session|password|setup)$/;

describe.each(Object.entries(WAYS_IN))('by %s', (way, enter) => {
  test.each(ROLES)('%s reaches exactly the routes of that role', async (role) => {
    const api = await startApi();
    const id = await api.fail();
    const caller = await enter(api.reprise, role);
    for (const route of IN_TURN) {
      const name = `${route.method} ${route.path}`;
      const { status } = await caller.send(route.method, fill(route.path, id));
      if (way === 'authorize' && OWN_ACCOUNT.test(name)) expect.soft(status, name).toBe(404);
      else if (allowedOn(route).includes(role))
        expect.soft([200, 201, 202, 400, 404, 409, 415], name).toContain(status);
      else expect.soft(status, name).toBe(allowedOn(route).includes('write key') ? 401 : 403);
    }
  });

  test('a viewer gets no payload, response, result or log from any route', async () => {
    const api = await startApi();
    api.orders.work((job) => {
      job.log('private log');
      job.recordResponse(503, 'private response');
      if (job.attempt === 1 || job.payloadText.includes('fails')) throw new Error('It broke');
      return 'private result';
    });
    const jobs = await api.orders.addMany([{ card: 'private payload' }, 'private payload that fails']);
    await api.reprise.advance('1m');
    expect((await api.post(`/v1/admin/dlq/${jobs[1].id}/replay`, { payload: 'private edit' })).status).toBe(200);
    const readAll = async (role: Role) => {
      const caller = await enter(api.reprise, role);
      let text = '';
      for (const { path } of ROUTES.filter(({ method }) => method === 'get'))
        for (const { id } of jobs) text += (await caller.get(fill(path, id))).text;
      return text;
    };
    const [ofViewer, ofOperator] = [await readAll('viewer'), await readAll('operator')];
    for (const part of ['payload', 'response', 'result', 'log', 'edit'])
      expect(ofOperator).toContain(`private ${part}`);
    expect(ofViewer).not.toContain('private');
    expect(ofViewer).toContain('"trigger":"first"');
  });
});

const STRANGERS: Record<string, (reprise: Reprise) => [HttpHandler, Record<string, string>?]> = {
  'no credentials': (reprise) => [accounts(reprise)],
  'a wrong token': (reprise) => [accounts(reprise), bearer('SECRET')],
  'an empty token, where the admin token is empty': (reprise) => [
    createHandler(reprise, { accounts: true, adminToken: '' }),
    bearer(''),
  ],
  "the app's refusal": (reprise) => [createHandler(reprise, { authorize: () => null })],
};

test.each(Object.entries(STRANGERS))('with %s, only the open routes answer', async (_, make) => {
  const api = await startApi();
  const id = await api.fail();
  const stranger = visitor(...make(api.reprise));
  for (const route of [
    ...ROUTES,
    { method: 'delete', path: '/v1/admin/audit' },
    { method: 'get', path: '/v1/admin/x' },
  ]) {
    const name = `${route.method} ${route.path}`;
    const { status, headers } = await stranger.send(route.method, fill(route.path, id));
    if (OWN_ACCOUNT.test(name) && status === 404) continue;
    // No queue here takes inbound webhooks, and single sign-on is not set up.
    if (/^\/v1\/(inbound|sign-on)/.test(route.path)) expect.soft(status, name).toBe(404);
    else if (allowedOn(route).includes('nobody')) expect.soft(status, name).toBe(route.method === 'get' ? 200 : 400);
    else expect.soft([status, headers.get('www-authenticate')], name).toEqual([401, 'Bearer']);
  }
  expect((await api.reprise.dlq.jobs()).items).toMatchObject([{ id, status: 'pending' }]);
  expect((await api.reprise.dlq.audit()).total).toBe(0);
});

test.each([
  ['accounts', accounts],
  ['authorize', (reprise: Reprise) => createHandler(reprise, { authorize: () => null })],
])('with %s, a write key reaches the event routes and nothing else', async (_, mount) => {
  const api = await startApi();
  const id = await api.fail();
  api.reprise.pipeline('shop', { writeKey: 'the-write-key', destinations: ['orders'] });
  const asBasic = visitor(mount(api.reprise), { authorization: `Basic ${btoa('the-write-key:')}` });
  const asBearer = visitor(mount(api.reprise), bearer('the-write-key'));
  for (const route of ROUTES.filter((one) => !allowedOn(one).includes('nobody'))) {
    const name = `${route.method} ${route.path}`;
    const isOurs = allowedOn(route).includes('write key');
    const send = async (caller: typeof asBasic) =>
      (await caller.send(route.method, fill(route.path, id), isOurs ? { batch: [] } : undefined)).status;
    const refusals = OWN_ACCOUNT.test(name) ? [401, 404] : [401];
    expect.soft(isOurs ? [200] : refusals, name).toContain(await send(asBasic));
    expect.soft(refusals, name).toContain(await send(asBearer));
  }
});

test('a viewer cannot probe payloads by searching, but can find a job by its id', async () => {
  const api = await startApi();
  const { id } = await api.orders.add({ card: '4242' });
  const viewer = await WAYS_IN.token(api.reprise, 'viewer');
  const [hit, miss] = [await viewer.get('/v1/admin/jobs?q=4242'), await viewer.get('/v1/admin/jobs?q=1111')];
  expect([hit.status, hit.text]).toEqual([403, miss.text]);
  expect((await viewer.get(`/v1/admin/jobs?q=${id}`)).json.total).toBe(1);
  expect((await (await WAYS_IN.token(api.reprise, 'operator')).get('/v1/admin/jobs?q=4242')).json.total).toBe(1);
});

test('a -matching call is audited when it is refused for a misspelt field or for its role', async () => {
  const { reprise } = await startApi();
  const operator = await WAYS_IN.password(reprise, 'operator');
  await operator.send('POST', '/v1/admin/dlq/replay-matching', { filter: { vendr: 'meta' }, dry_run: true });
  await operator.send('POST', '/v1/admin/dlq/remove-matching', { filter: { status: 'all' }, confirm_count: 0 });
  expect((await reprise.dlq.audit({ outcome: 'refused' })).items).toMatchObject([
    { actor: 'user:operator', action: 'remove_matching', message: expect.stringContaining('role admin') },
    { actor: 'user:operator', action: 'replay_matching', message: expect.stringContaining('"vendr"') },
  ]);
});
