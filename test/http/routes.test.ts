import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { describe, expect, test } from 'vitest';
import { bearerTokens } from '../../src/http/bearer.ts';
import { createApi } from '../../src/http/create-api.ts';
import { ROUTES } from '../../src/http/routes/index.ts';
import { apiClient } from '../support/api-client.ts';
import { startApi, TOKEN } from '../support/start-api.ts';

const OPEN = ['/healthz', '/readyz', '/openapi.json'];
const ajv = addFormats(new Ajv2020());
const fill = (path: string, id = 'job_1') => path.replace('{queue}', 'orders').replace('{id}', id);

/** Also refuses a field that the document does not name. */
function expectToMatch(schema: object, value: unknown) {
  const closed = JSON.parse(JSON.stringify(schema), (_, part) =>
    part?.properties ? { ...part, additionalProperties: false } : part,
  );
  expect(ajv.validate(closed, value), ajv.errorsText()).toBe(true);
}

function exampleBody(path: string, id: string) {
  if (path.endsWith('/jobs')) return { order: 1 };
  if (path.endsWith('/failures')) return { payload: 1, error: { message: 'No', code: 503, step: 'send' } };
  if (path.endsWith('-matching')) return { filter: { queue: 'orders', status: 'all' }, confirm_count: 1 };
  return /dlq\/(replay|discard|restore|remove)$/.test(path) ? { ids: [id, 'job_999999'] } : undefined;
}

describe.each(ROUTES)('$method $path', ({ method, path }) => {
  test('takes and answers what the OpenAPI document says', async () => {
    const api = await startApi();
    api.orders.work(async (job) => {
      job.log('Sending');
      job.recordResponse(503, 'Busy');
      await job.step('send', () => Promise.reject(new Error('It broke')));
    });
    const { id } = await api.orders.add({ message_id: 'm1' });
    await api.reprise.advance('1m');
    if (path.includes('restore') || path.endsWith('audit')) await api.reprise.dlq.discard(id);

    const { requestBody, responses } = (await api.get('/openapi.json')).json.paths[path][method];
    const body = method === 'post' ? exampleBody(path, id) : undefined;
    if (body) expectToMatch(requestBody.content['application/json'].schema, body);
    const reply = await api.send(method, fill(path, id), body);
    expect(reply.status, reply.text).toBe(path.startsWith('/v1/queues') ? 202 : 200);
    expect(reply.headers.get('content-type')).toBe('application/json');
    expectToMatch(responses[reply.status].content['application/json'].schema, reply.json);
    if (path !== '/openapi.json') expect(reply.text).not.toMatch(/"[a-z]+[A-Z]\w*":/);

    const refusal = await api.send(method, `${fill(path, id)}?colour=red`, body);
    expect([refusal.status, refusal.json.error.message]).toEqual([400, expect.stringContaining('"colour"')]);
    expectToMatch(responses.default.content['application/json'].schema, refusal.json);
  });
});

test.each([null, 'wrong', TOKEN.toUpperCase()])('with the token %s, only health and OpenAPI answer', async (token) => {
  const api = await startApi();
  const id = await api.fail();
  const stranger = apiClient(api.url, token);
  const others = [
    { method: 'get', path: '/v1/nothing' },
    { method: 'delete', path: '/v1/admin/audit' },
  ];
  for (const { method, path } of [...ROUTES, ...others]) {
    const reply = await stranger.send(method, fill(path, id), method === 'post' ? exampleBody(path, id) : undefined);
    expect([path, reply.status]).toEqual([path, OPEN.includes(path) ? 200 : 401]);
    if (reply.status === 401) expect(reply.headers.get('www-authenticate')).toBe('Bearer');
  }
  expect((await api.reprise.dlq.jobs()).items).toMatchObject([{ id, status: 'pending' }]);
  expect((await api.reprise.dlq.audit()).total).toBe(0);
});

test('the OpenAPI document is valid, and has each route once', async () => {
  const { json: document, text } = await (await startApi()).get('/openapi.json');
  expect(await new Validator().validate(document)).toEqual({ valid: true });
  const operations = ROUTES.map(({ method, path }) => document.paths[path][method]);
  expect(Object.values<object>(document.paths).flatMap(Object.keys)).toHaveLength(ROUTES.length);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(ROUTES.length);
  expect(ROUTES.filter((_, index) => operations[index].security.length === 0).map(({ path }) => path)).toEqual(OPEN);
  // What a generated client would get wrong.
  expect(text).not.toContain('\\\\p{');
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
      expect([path, id, (await api.send(method, fill(path, id))).status]).toEqual([path, id, 404]);
});

test('it is a plain fetch handler, which keeps its own faults from the caller', async () => {
  const { reprise } = await startApi();
  const request = () =>
    new Request('http://localhost/v1/queues/orders/jobs', {
      method: 'POST',
      body: '[1.10]',
      headers: { authorization: `bearer ${TOKEN}` },
    });
  const added = await createApi(reprise, bearerTokens(reprise, TOKEN))(request());
  expect((await reprise.job((await added.json()).id))?.payloadText).toBe('[1.10]');

  const faults: unknown[] = [];
  reprise.on('error', (error) => faults.push(error));
  const failed = await createApi(reprise, () => Promise.reject(new Error('private detail')))(request());
  expect([failed.status, await failed.text()]).toEqual([500, expect.not.stringContaining('private')]);
  expect(faults).toEqual([new Error('private detail')]);
});
