import { expect, test } from 'vitest';
import { apiClient, NDJSON } from '../support/api-client.ts';
import { startApi } from '../support/start-api.ts';

const FAILURES = '/v1/queues/any/failures';
const error = { message: 'It broke', permanent: true };
const lines = (...failures: object[]) => failures.map((failure) => JSON.stringify(failure)).join('\r\n\r\n');

async function start() {
  const api = await startApi();
  api.reprise.queue('any', { body: 'any', maxPayloadBytes: 1000 });
  return api;
}

test('a failure has any body, headers, an origin, a time and a stack, and a viewer sees no contents', async () => {
  const api = await start();
  const message = {
    body_base64: 'AP8=',
    content_type: 'private/type',
    headers: { tenantId: 'private', n_1: { $bigint: '9223372036854775807' } },
    message_origin: { system: 'kafka', queue: 'private', properties: { logOffset: 7 } },
  };
  const failed_at = '2020-01-02T03:04:05.000Z';
  const { id } = (await api.post(FAILURES, { ...message, failed_at, error: { ...error, stack: 'at Main.java:3' } }))
    .json;
  const entry = (await api.get(`/v1/admin/dlq/${id}`)).json;
  expect(entry).toMatchObject({
    ...message,
    payload: null,
    last_failed_at: failed_at,
    history: [{ stack: 'at Main.java:3' }],
  });

  await api.post(`/v1/admin/dlq/${id}/replay`, { payload: {} });
  const { token } = (await api.post('/v1/admin/tokens', { name: 'reader', role: 'viewer' })).json;
  for (const path of [`dlq/${id}`, `jobs/${id}`]) {
    expect((await api.get(`/v1/admin/${path}`)).text).toContain('AP8=');
    const { status, text } = await apiClient(api.url, token).get(`/v1/admin/${path}`);
    expect([status, /private|AP8=|kafka/.test(text)]).toEqual([200, false]);
  }
});

test.each([
  [{ error }, 'payload: is required'],
  [{ error, payload: 1, body_base64: 'AA==' }, 'not both'],
  [{ error, body_base64: 'A-A' }, 'must be Base64'],
  [{ error, body_base64: 'AAAA'.repeat(334) }, 'limit of 1000'],
  [{ error, payload: 1, headers: { a: { $date: 'soon' } } }, 'bad $date'],
  [{ error, payload: 1, headers: ['a'] }, 'must be an object'],
  [{ error, payload: 1, failed_at: 'yesterday' }, 'failed_at'],
])('NDJSON with the failure %j adds nothing, and names the line', async (bad, problem) => {
  const api = await start();
  const { message } = (await api.post(FAILURES, lines({ error, payload: 1 }, bad), NDJSON)).json.error;
  expect(message).toContain(problem);
  expect(message).toContain('line 3');
  expect(await api.countJobs()).toBe(0);
});

test('NDJSON of failures is safe to repeat, with an idempotency key or a key on each line', async () => {
  const api = await start();
  const [a, b, c] = [1, 2, 3].map((payload) => ({ error, payload })) as [object, object, object];
  const send = async (body: string) => (await api.post(FAILURES, body, { ...NDJSON, 'idempotency-key': 'k' })).json;
  const first = await send(lines(a, b));
  expect(await send(lines(a, b))).toEqual(first);
  expect((await send(lines(a, b, c))).error.code).toBe('key_reused');
  expect(await api.countJobs()).toBe(2);
  const keyed = lines({ ...a, key: 'a' }, { ...b, key: 'b' }, { ...a, key: 'a' });
  const { ids } = (await api.post(`${FAILURES}?key_for=1d`, keyed, NDJSON)).json;
  expect((await api.post(`${FAILURES}?key_for=1d`, keyed, NDJSON)).json.ids).toEqual([ids[0], ids[1], ids[0]]);
  expect(await api.reprise.dlq.stats()).toMatchObject({ pending: 4 });
});

test('a request of another type is a body only on a queue that takes any', async () => {
  const api = await start();
  const headers = { 'content-type': 'text/xml', 'reprise-headers': '{"Tenant":"\\u00e9"}' };
  const { id } = (await api.post('/v1/queues/any/jobs', '<a/>', headers)).json;
  expect(await api.reprise.job(id)).toMatchObject({
    bodyBase64: btoa('<a/>'),
    contentType: 'text/xml',
    headers: { Tenant: 'é' },
  });
  const refusals = await Promise.all([
    api.post('/v1/queues/orders/jobs', '<a/>', headers),
    api.post('/v1/queues/orders/jobs?content_type=text/xml', '<a/>'),
    api.post('/v1/queues/any/jobs', '{"a":', { 'content-type': 'application/json' }),
    api.post('/v1/queues/any/jobs', '{}', { 'reprise-headers': 'a=b' }),
  ]);
  expect(refusals.map(({ status }) => status)).toEqual([400, 400, 400, 400]);
});
