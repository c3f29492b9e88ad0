import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createApi } from '../../src/http/create-api.ts';
import { UploadBudget } from '../../src/http/upload-budget.ts';
import { listen } from '../../src/server/listen.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { cliIn } from '../cli/run-cli.ts';
import { basic, declareShop, track, WRITE_KEY } from '../pipelines/shop-pipeline.ts';
import { apiClient, NDJSON } from '../support/api-client.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { TOKEN } from '../support/start-api.ts';

const JOBS = '/v1/queues/orders/jobs';
const KIB = 1024;
const padding = (bytes: number) => 'x'.repeat(bytes);
const linesOf = (count: number) => `"${padding(64 * KIB)}"\n`.repeat(count);

interface Sending {
  path?: string;
  headers?: Record<string, string>;
  body: string | Buffer;
  sized?: boolean;
}

/** Sends all of a body but its last byte, which `finish` sends. */
function startUpload(url: string, { path = JOBS, headers = NDJSON, body, sized = true }: Sending) {
  const bytes = Buffer.isBuffer(body) ? body : Buffer.from(body);
  const sending = request(url + path, {
    method: 'POST',
    agent: false,
    headers: { authorization: `Bearer ${TOKEN}`, ...headers, ...(sized && { 'content-length': bytes.length }) },
  });
  sending.on('error', () => {});
  onTestFinished(() => void sending.destroy());
  sending.write(bytes.subarray(0, -1));
  const reply = once(sending, 'response').then(async ([response]) => ({
    status: response.statusCode,
    retryAfter: response.headers['retry-after'],
    error: JSON.parse(await text(response)).error,
  }));
  reply.catch(() => {});
  const finish = () => {
    sending.end(bytes.subarray(-1));
    return reply;
  };
  return { reply, finish, hangUp: () => sending.destroy() };
}

/** Unlike `waitFor`, it does not move the fake timers on. */
async function until(holds: () => boolean) {
  while (!holds()) await sleep(5);
}

/** An API with fake timers. A stalled upload is already the one request that may exceed the budget. */
async function startBusyApi(budgetBytes = 0) {
  const reprise = await createTestReprise();
  reprise.queue('orders');
  declareShop(reprise);
  const budget = new UploadBudget(budgetBytes);
  const { url, close } = await listen('127.0.0.1', 0, createApi(reprise, { adminToken: TOKEN, uploadBudget: budget }));
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(async () => {
    vi.useRealTimers();
    await close(0);
    await reprise.close();
  });
  const other = { aliveAt: Infinity };
  return {
    ...apiClient(url, TOKEN),
    url,
    reprise,
    countJobs: async () => (await reprise.dlq.jobs()).total,
    someoneWaits: () => until(() => budget.hasWaiters),
    hasWaiters: () => budget.hasWaiters,
    /** Stands for a large upload that is being stored. */
    occupy: () => void budget.reserve(other, { bytes: Infinity, isBulk: true }),
    vacate: () => budget.release(other),
  };
}

const BUSY = { status: 503, retryAfter: '1', error: { code: 'busy' } };

test('more uploads than the heap can hold, all stalled just before their end, leave the server working', async () => {
  const env = { NODE_OPTIONS: '--max-old-space-size=96', REPRISE_ADMIN_TOKEN: `${TOKEN}-of-a-server` };
  const server = await startServe(folderWithConfig('queues: { orders: {} }'), env);
  const headers = { ...NDJSON, authorization: `Bearer ${server.token}` };
  const body = Buffer.from(linesOf(160));
  const uploads = Array.from({ length: 14 }, (_, n) => startUpload(server.url, { headers, body, sized: n % 2 === 0 }));

  // The first reply is for the upload that was cut off to make room.
  expect(await Promise.race(uploads.map(({ reply }) => reply))).toMatchObject(BUSY);
  expect((await server.post(JOBS, 1)).status).toBe(202);
  const statuses = (await Promise.all(uploads.map(({ finish }) => finish()))).map(({ status }) => status);
  expect(statuses.filter((status) => status !== 202 && status !== 503)).toEqual([]);
  expect((await server.post(JOBS, body, NDJSON)).status).toBe(202);
  const accepted = statuses.filter((status) => status === 202).length + 1;
  expect((await server.get('/v1/admin/queues/orders')).json.counts.queued).toBe(accepted * 160 + 1);
});

const payload = padding(200 * KIB);
const events = { path: '/v1/batch', headers: basic(WRITE_KEY) };
const batch = JSON.stringify({ batch: [track('m1', { payload })] });
const tinyEvents = Array.from({ length: 50 }, (_, index) => track(`m${index}`));

test.each<[string, Sending, number]>([
  ['one job', { headers: {}, body: JSON.stringify(payload) }, 202],
  ['NDJSON', { body: linesOf(3) }, 202],
  ['a body with no length', { body: linesOf(3), sized: false }, 202],
  ['a small body of many tiny jobs', { body: '1\n'.repeat(2000) }, 202],
  [
    'a failure',
    { path: '/v1/queues/orders/failures', body: JSON.stringify({ payload, error: { message: 'No' } }) },
    202,
  ],
  ['an edited replay', { path: '/v1/admin/dlq/job_1/replay', body: JSON.stringify({ payload }) }, 404],
  ['an import', { path: '/v1/admin/dlq/import', body: `${' '.repeat(200 * KIB)}\n` }, 200],
  [
    'a schedule',
    { path: '/v1/admin/schedules', body: JSON.stringify({ name: 's', queue: 'orders', cron: '0 0 * * *', payload }) },
    201,
  ],
  ['events', { ...events, body: batch }, 200],
  [
    'gzipped events',
    { ...events, headers: { ...events.headers, 'content-encoding': 'gzip' }, body: gzipSync(batch) },
    200,
  ],
  [
    'a small batch whose context is copied many times',
    { ...events, body: JSON.stringify({ batch: tinyEvents, context: { text: padding(10 * KIB) } }) },
    200,
  ],
])('%s waits for room, is refused after 15 seconds, and gets in once there is room', async (_, sending, status) => {
  const api = await startBusyApi();
  api.occupy();
  const refused = startUpload(api.url, sending).finish();
  await api.someoneWaits();
  vi.advanceTimersByTime(14_000);
  expect((await api.post(JOBS, { small: true })).status).toBe(202);
  expect(api.hasWaiters()).toBe(true);
  vi.advanceTimersByTime(1000);
  expect(await refused).toMatchObject(BUSY);
  expect(await api.countJobs()).toBe(1);

  await api.send('POST', '/v1/admin/dlq/job_1/discard');
  await api.send('DELETE', '/v1/admin/dlq/job_1');
  const admitted = startUpload(api.url, sending).finish();
  await api.someoneWaits();
  api.vacate();
  expect((await admitted).status).toBe(status);
  expect(vi.getTimerCount()).toBe(0);
});

test('bulk uploads leave room for an ordinary job', async () => {
  const api = await startBusyApi(4096 * KIB);
  api.occupy();
  startUpload(api.url, { body: linesOf(50) });
  await api.someoneWaits();
  expect((await api.post(JOBS, JSON.stringify(padding(900 * KIB)))).status).toBe(202);
});

test('a stalled upload is left alone until another needs its memory', async () => {
  const api = await startBusyApi();
  const patient = startUpload(api.url, { body: linesOf(3) });
  await until(() => vi.getTimerCount() === 1);
  vi.advanceTimersByTime(30_000);
  expect((await patient.finish()).status).toBe(202);

  const stalled = startUpload(api.url, { body: linesOf(2) });
  await until(() => vi.getTimerCount() === 1);
  const next = startUpload(api.url, { body: linesOf(4) }).finish();
  await api.someoneWaits();
  // A request's round trip gives the server the time to read all that the stalled one has sent.
  await api.get('/healthz');
  vi.advanceTimersByTime(5000);
  expect(await stalled.reply).toMatchObject({ ...BUSY, error: { message: expect.stringContaining('too slowly') } });
  expect((await next).status).toBe(202);
  await stalled.finish();
  expect(await api.countJobs()).toBe(7);
});

test('an upload that breaks off or is refused gives its memory back', async () => {
  const api = await startBusyApi();
  const broken = startUpload(api.url, { body: linesOf(3) });
  await until(() => vi.getTimerCount() === 1);
  broken.hangUp();
  expect((await api.post(JOBS, `${linesOf(3)}{`, NDJSON)).status).toBe(400);
  expect((await api.post(JOBS, linesOf(3), NDJSON)).status).toBe(202);
});

test('the command line sends a refused part again', async () => {
  const api = await startBusyApi();
  api.occupy();
  const adding = cliIn({ REPRISE_URL: api.url, REPRISE_TOKEN: TOKEN }).start('add orders');
  adding.child.stdin.end(linesOf(3));
  await api.someoneWaits();
  vi.advanceTimersByTime(15_000);
  await adding.shows('The server is busy');
  api.vacate();
  expect(await adding.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Added 3 jobs') });
  expect(await api.countJobs()).toBe(3);
});
