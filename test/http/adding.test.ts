import { describe, expect, test } from 'vitest';
import { NDJSON } from '../support/api-client.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { type StartedApi, startApi } from '../support/start-api.ts';

const JOBS = '/v1/queues/orders/jobs';
const FAILURES = '/v1/queues/orders/failures';

const payloadsOf = (api: StartedApi, ids: string[]) =>
  Promise.all(ids.map(async (id) => (await api.get(`/v1/admin/jobs/${id}/payload`)).text));

test.each([EXACT_JSON, 'null', '-0.0', '"$&"', '{"a":1,"a":2,"payload":3}'])('%s keeps its bytes', async (text) => {
  const api = await startApi();
  const job = (await api.post(JOBS, text)).json.id;
  const entry = (await api.post(FAILURES, `{ "error": {"message":"No"}, "payload" : ${text} }`)).json.id;
  expect(await payloadsOf(api, [job, entry])).toEqual([text, text]);
  for (const path of [`jobs/${job}`, `jobs/${entry}`, `dlq/${entry}`])
    expect((await api.get(`/v1/admin/${path}`)).text).toContain(`"payload":${text}}`);
});

test("a payload at the size limit keeps characters that straddle the socket's chunks", async () => {
  const api = await startApi();
  const text = `"ab${'😀'.repeat(262_143)}"`;
  const { id } = (await api.post(JOBS, text)).json;
  const { ids } = (await api.post(JOBS, `\ufeff${text}\r\n${text}`, NDJSON)).json;
  expect((await payloadsOf(api, [id, ...ids])).map((stored) => stored === text)).toEqual([true, true, true]);
  expect((await api.post(JOBS, `${text} `)).status).toBe(413);
  expect((await api.post(JOBS, `${text} `, NDJSON)).status).toBe(413);
});

test("a handler's result keeps its own keys", async () => {
  const api = await startApi();
  api.orders.work(() => ({ invoiceId: 7 }));
  const { id } = (await api.post(JOBS, {})).json;
  await api.reprise.drain();
  expect((await api.get(`/v1/admin/jobs/${id}`)).json.result).toEqual({ invoiceId: 7 });
  expect((await api.get(`/v1/jobs/${id}`)).json).toMatchObject({ status: 'succeeded', attempts: 1 });
});

test('delay, priority and key take effect', async () => {
  const api = await startApi();
  await api.post(`${JOBS}?delay=10s`, '"delayed"');
  await api.post(`${JOBS}?priority=low`, '"low"');
  const { id } = (await api.post(`${JOBS}?priority=high&key=k&key_for=1h`, '"high"')).json;
  const ran: unknown[] = [];
  api.orders.work((job) => ran.push(job.payload), { concurrency: 1 });
  await api.reprise.advance('9s');
  expect(ran).toEqual(['high', 'low']);
  expect((await api.post(`${JOBS}?key=k`, '"again"')).json).toEqual({ id, duplicate: true });
  await api.reprise.advance('1s');
  expect(ran).toEqual(['high', 'low', 'delayed']);
});

test('a failure enters as a first attempt that failed', async () => {
  const api = await startApi();
  const id = await api.fail({}, { permanent: false, code: 503, step: 'send' });
  expect((await api.get(`/v1/admin/dlq/${id}`)).json).toMatchObject({
    status: 'retrying',
    attempts: 1,
    error: 'It broke',
    error_detail: '503',
    history: [{ number: 1, outcome: 'failed', step: 'send' }],
  });
});

test.each(['a/b', 'a%2Fb', '100%', 'é 😀?#', 'a\\b'])('a queue named %s works on every route', async (name) => {
  const api = await startApi();
  api.reprise.queue(name);
  const inUrl = encodeURIComponent(name);
  expect((await api.post(`/v1/queues/${inUrl}/jobs`, {})).status).toBe(202);
  const id = await api.fail({}, {}, name);
  expect((await api.get(`/v1/admin/dlq?queue=${inUrl}`)).json.events).toMatchObject([{ id, queue: name }]);
  expect((await api.post(`/v1/admin/queues/${inUrl}/pause`)).json).toMatchObject({ name, paused: true });
  expect((await api.post(`/v1/admin/queues/${inUrl}/resume`)).json).toMatchObject({ name, paused: false });
  expect((await api.get(`/v1/admin/queues/${inUrl}`)).json.counts).toMatchObject({ queued: 1, pending: 1 });
});

test.each([
  ['a job', JOBS, '{"n":1}', {}, 1],
  ['NDJSON', JOBS, '{"n":1}\n{"n":2}', NDJSON, 2],
  ['a failure', FAILURES, '{"payload":1,"error":{"message":"No"}}', {}, 1],
])('Idempotency-Key makes %s safe to repeat', async (_, path, body, type, count) => {
  const api = await startApi();
  const headers = { ...type, 'idempotency-key': 'k1' };
  const replies = await Promise.all([1, 2, 3, 4].map(() => api.post(path, body, headers)));
  expect(replies.map(({ status }) => status)).toEqual([202, 202, 202, 202]);
  expect(new Set(replies.map(({ json }) => String(json.id ?? json.ids))).size).toBe(1);
  const other = await api.post(path, body.replace('1', '9'), headers);
  expect(other).toMatchObject({ status: 409, json: { error: { code: 'key_reused' } } });
  expect(await api.countJobs()).toBe(count);
});

test('an Idempotency-Key does not cover the same payload with another error', async () => {
  const api = await startApi();
  const report = (message: string) =>
    api.post(FAILURES, JSON.stringify({ payload: 1, error: { message } }), { 'idempotency-key': 'k1' });
  expect([(await report('Down')).status, (await report('Refused')).status]).toEqual([202, 409]);
});

describe('NDJSON', () => {
  test('is not assumed of one value on several lines, or between blank ones', async () => {
    const api = await startApi();
    for (const body of ['{\n"a": 1\n}', '\r\n[1]\r\n\r\n']) expect((await api.post(JOBS, body)).status).toBe(202);
  });

  test.each([
    ['a final newline', `${EXACT_JSON}\n2\n`],
    ['no final newline', `${EXACT_JSON}\n2`],
    ['a byte-order mark and CRLF', `\ufeff${EXACT_JSON}\r\n2\r\n`],
    ['two files joined', `\ufeff${EXACT_JSON}\n\ufeff2\n`],
    ['blank lines', `\n${EXACT_JSON}\n\r\n  \t\n2\n\n`],
  ])('with %s', async (_, body) => {
    const api = await startApi();
    const { json } = await api.post(JOBS, body, { 'content-type': 'Application/X-NDJSON; charset=utf-8' });
    expect(await payloadsOf(api, json.ids)).toEqual([EXACT_JSON, '2']);
  });

  test.each([
    ['malformed', '{"a":', 400],
    ['too deep', '['.repeat(257) + ']'.repeat(257), 400],
    ['not UTF-8', '"\xe9"', 400],
    ['too long', `"${'a'.repeat(1024 * 1024 + 10)}"`, 413],
  ])('a line that is %s is named, and nothing is stored', async (_, line, status) => {
    const api = await startApi();
    const reply = await api.post(JOBS, Buffer.from(`1\n\n${line}\n4\n`, 'latin1'), NDJSON);
    expect([reply.status, reply.json.error.message]).toEqual([status, expect.stringContaining('line 3 ')]);
    expect(await api.countJobs()).toBe(0);
  });

  test('many unclosed lines are blamed on the first, not on their depth', async () => {
    const { json } = await (await startApi()).post(JOBS, '{"a":1\n'.repeat(300), NDJSON);
    expect(json.error.message).toContain('line 1 is not valid JSON');
  });
});
