import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { describe, expect, test } from 'vitest';
import { issueSetupCode } from '../../src/access/setup.ts';
import { createHandler } from '../../src/http/index.ts';
import { ROUTES } from '../../src/http/routes/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { startReceiver } from '../support/receiver.ts';
import { allowedOn } from '../support/route-roles.ts';
import { type StartedApi, startApi, TOKEN } from '../support/start-api.ts';
import { bearer, PASSWORD, visitor } from '../support/visitor.ts';

const ajv = addFormats(new Ajv2020());
const fill = (path: string, id = 'job_1', queue = 'orders') =>
  path.replace('{queue}', queue).replace('{name}', 'ops').replace('{id}', id);

/** Also refuses a field that the document does not name. */
function expectToMatch(schema: object, value: unknown) {
  const closed = JSON.parse(JSON.stringify(schema), (_, part) =>
    part?.properties ? { ...part, additionalProperties: false } : part,
  );
  expect(ajv.validate(closed, value), ajv.errorsText()).toBe(true);
}

/** A replacer for `JSON.stringify` that turns an admin's reply into what the manual promises a viewer. */
function withoutContents(name: string, value: unknown) {
  if (name === 'payload' || name === 'payload_text') return undefined;
  if (name === 'result' || name === 'response' || name === 'reply') return null;
  return name === 'logs' ? [] : value;
}

function exampleBody(path: string, id: string) {
  if (path.endsWith('/jobs')) return { order: 1 };
  if (path.endsWith('/failures')) return { payload: 1, error: { message: 'No', code: 503, step: 'send' } };
  if (/-matching$|erase$/.test(path)) return { filter: { queue: 'orders', status: 'all' }, confirm_count: 1 };
  return /dlq\/(replay|discard|restore|undo|remove)$/.test(path) ? { ids: [id, 'job_999999'] } : undefined;
}

function exampleQuery(path: string, id: string) {
  if (path.endsWith('/find')) return '?key=k';
  if (path.endsWith('/payload-values')) return `?ids=${id}&path=message_id`;
  return path.endsWith('/cron') ? '?cron=@daily' : '';
}

/** A caller, an id and a body with which the route succeeds. */
async function exampleCall({ reprise }: StartedApi, method: string, path: string, id: string) {
  const handler = createHandler(reprise, { accounts: true, adminToken: TOKEN });
  const caller = visitor(handler, bearer(TOKEN));
  const account = { name: 'new', role: 'viewer' } as const;
  const credentials = { name: account.name, password: PASSWORD };
  if (allowedOn({ method, path }).includes('write key')) {
    reprise.pipeline('shop', { writeKey: 'key', destinations: ['orders'] });
    const batch = [{ type: 'page', userId: 'u1' }];
    return { caller, body: { writeKey: 'key', ...(path === '/v1/batch' ? { batch } : { userId: 'u1' }) } };
  }
  if (/schedules|channels|notifications/.test(path)) {
    const schedule = { queue: 'orders', cron: '* * * * *', notify: ['ops'] };
    reprise.channel('ops', { webhook: { url: (await startReceiver()).url } });
    await reprise.schedules.create({ ...schedule, name: 'ops', retries: 0 });
    await reprise.advance('1m');
    if (method === 'patch') return { caller, body: { suspend_after: 2 } };
    return {
      caller,
      body: method === 'post' && path.endsWith('/schedules') ? { ...schedule, name: 'new' } : undefined,
    };
  }
  if (
    /\/(jobs\/\{id\}|queues\/\{queue\})\/(result|cancel|find)$/.test(path) ||
    (method === 'patch' && path.includes('/jobs'))
  ) {
    const reports = reprise.queue('reports');
    reports.work(() => ({ pages: 3 }));
    const done = await reports.add(1);
    await reprise.drain();
    const waiting = await reprise.queue('orders').add(1, { key: 'k' });
    if (path.includes('{queue}')) return { caller, body: method === 'post' ? { key: 'k' } : undefined };
    return {
      caller,
      id: (method === 'get' ? done : waiting).id,
      body: method === 'patch' ? { priority: 'low' } : undefined,
    };
  }
  if (allowedOn({ method, path }).join() === 'worker,admin') {
    await reprise.queue('pulled', { pull: true }).addMany([1, 2], { headers: { tenant: 'acme' } });
    const [{ receipt }] = (await caller.send('POST', '/v1/queues/pulled/claim', {})).json.jobs;
    const receipts = [receipt, 'forged'];
    const outcomes = receipts.map((one) => ({ receipt: one, error: { message: 'No', retry_after: '5s' } }));
    const bodies = { claim: { max: 5, wait: '1s' }, renew: { receipts }, settle: { outcomes } };
    return { caller, queue: 'pulled', body: bodies[path.split('/').at(-1) as keyof typeof bodies] };
  }
  if (/\/groups|blocked-keys/.test(path)) {
    const hooks = reprise.queue('hooks', { groups: true });
    await hooks.addFailed(1, { message: 'No', permanent: true }, { group: 'acme', orderKey: 'o-1' });
    await hooks.addMany([2, 3], { group: 'acme', orderKey: 'o-1' });
    await hooks.add(4, { group: 'acme' });
    await reprise.dlq.pauseGroup('hooks', 'acme');
    await reprise.drain();
    return { caller, queue: 'hooks', body: method === 'post' ? { group: 'acme' } : undefined };
  }
  if (method === 'delete' && path.endsWith('/queues/{queue}')) await reprise.dlq.discard(id);
  if (path.includes('/causes/')) return { caller, id: (await reprise.dlq.causes()).items[0].id };
  if (path.includes('/replays')) {
    const { replayId } = await reprise.dlq.replayMatching({ confirmCount: 1 });
    return { caller, id: replayId as string };
  }
  if (path.endsWith('/tokens/{id}')) return { caller, id: (await reprise.tokens.create(account)).id };
  if (path.endsWith('/tokens') && method === 'post') return { caller, body: account };
  if (path.endsWith('/users') && method === 'post') return { caller, body: { ...account, ...credentials } };
  if (path === '/v1/setup')
    return { caller, body: { ...credentials, code: await issueSetupCode(reprise[INSIDE].engine.runtime.store) } };
  if (!/users|session|password/.test(path))
    return { caller, id, body: method === 'post' ? exampleBody(path, id) : undefined };

  const user = await reprise.users.create({ ...account, ...credentials });
  if (path.includes('/users')) return { caller, id: user.id, body: method === 'patch' ? { role: 'admin' } : undefined };
  const browser = visitor(handler);
  await browser.signIn(user.name);
  const body = path === '/v1/password' ? { current_password: PASSWORD, new_password: `${PASSWORD}!` } : credentials;
  return { caller: browser, body: method === 'post' ? body : undefined };
}

// An inbound webhook may have any body and any query, and test/inbound covers it. Single sign-on needs a browser.
describe.each(ROUTES.filter(({ path }) => !/^\/v1\/(inbound|sign-on)/.test(path)))(
  '$method $path',
  ({ method, path, status = 200 }) => {
    test('takes and answers what the OpenAPI document says', async () => {
      const api = await startApi();
      api.orders.work(async (job) => {
        job.log('Sending');
        job.recordResponse(503, 'Busy');
        await job.step('send', () => Promise.reject(new Error('It broke')));
      });
      const { id } = await api.orders.add({ message_id: 'm1' });
      await api.reprise.advance('1m');
      if (/restore|undo/.test(path) || path.endsWith('audit')) await api.reprise.dlq.discard(id);

      const { requestBody, responses } = (await api.get('/openapi.json')).json.paths[path][method];
      const { caller, body, id: target, queue } = await exampleCall(api, method, path, id);
      if (body) expectToMatch(requestBody.content['application/json'].schema, body);
      const refusal = await caller.send(method, `${fill(path, target)}?colour=red`, body);
      expect([refusal.status, refusal.json.error.message]).toEqual([400, expect.stringContaining('"colour"')]);
      expectToMatch(responses.default.content['application/json'].schema, refusal.json);

      const url = fill(path, target, queue) + exampleQuery(path, id);
      const reply = await caller.send(method, url, body);
      expect(reply.status, reply.text).toBe(/^\/v1\/queues.*(jobs|failures)$/.test(path) ? 202 : status);
      const { content } = responses[reply.status];
      expect(reply.headers.get('content-type') === 'application/json').toBe('application/json' in content);
      expectToMatch((content['application/json'] ?? content['*/*']).schema, reply.json ?? reply.text);
      if (path !== '/openapi.json') expect(reply.text).not.toMatch(/"[a-z]+[A-Z]\w*":/);

      if (method !== 'get' || !reply.json || !path.startsWith('/v1/admin')) return;
      if (!allowedOn({ method, path }).includes('viewer')) return;
      const viewer = visitor(createHandler(api.reprise, { authorize: () => ({ name: 'viewer', role: 'viewer' }) }));
      expect((await viewer.get(url)).text).toBe(JSON.stringify(reply.json, withoutContents));
    });
  },
);

test('the OpenAPI document is valid, and has each route once', async () => {
  const { json: document, text } = await (await startApi()).get('/openapi.json');
  expect(await new Validator().validate(document)).toEqual({ valid: true });
  const operations = ROUTES.map(({ method, path }) => document.paths[path][method]);
  expect(Object.values<object>(document.paths).flatMap(Object.keys)).toHaveLength(ROUTES.length);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(ROUTES.length);
  expect(operations.map(({ security }) => security.length === 0)).toEqual(
    ROUTES.map((route) => allowedOn(route).includes('nobody')),
  );
  // What a generated client would get wrong.
  expect(text).not.toContain('\\\\p{');
  const bodies = ['/v1/session', '/v1/admin/dlq/discard', '/v1/admin/schedules', '/v1/admin/dlq/{id}/replay'];
  expect(bodies.map((path) => document.paths[path].post.requestBody.required)).toEqual([true, true, true, false]);
  expect(document.paths['/v1/admin/dlq'].get.parameters).toContainEqual(
    expect.objectContaining({ name: 'status', explode: false }),
  );
});

test('an unknown route is 404, and a wrong method names the right ones', async () => {
  const api = await startApi();
  expect(await api.get('/v1/nothing')).toMatchObject({ status: 404, json: { error: { code: 'not_found' } } });
  const reply = await api.send('PUT', '/v1/admin/dlq/job_1');
  expect([reply.status, reply.headers.get('allow')]).toEqual([405, 'GET, DELETE']);
});

test('an id that is unknown or malformed is 404 on every route', async () => {
  const api = await startApi();
  for (const { method, path } of ROUTES.filter((route) => route.path.includes('{id}')))
    for (const id of ['job_7', '7', 'job_99999999999999999999', '%E0%A4%A'])
      expect([path, id, (await api.send(method.toUpperCase(), fill(path, id))).status]).toEqual([path, id, 404]);
});

test('it is a plain fetch handler, which keeps its own faults from the caller', async () => {
  const { reprise } = await startApi();
  const request = () =>
    new Request('http://localhost/v1/queues/orders/jobs', {
      method: 'POST',
      body: '[1.10]',
      headers: { authorization: `bearer ${TOKEN}` },
    });
  const added = await createHandler(reprise, { accounts: true, adminToken: TOKEN })(request());
  expect((await reprise.job((await added.json()).id))?.payloadText).toBe('[1.10]');

  const faults: unknown[] = [];
  reprise.on('error', (error) => faults.push(error));
  const failed = await createHandler(reprise, { authorize: () => Promise.reject(new Error('private detail')) })(
    request(),
  );
  expect([failed.status, await failed.text()]).toEqual([500, expect.not.stringContaining('private')]);
  expect(faults).toEqual([new Error('private detail')]);
});
