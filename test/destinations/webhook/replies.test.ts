import { expect, test } from 'vitest';
import { type Answer, startReceiver } from '../../support/receiver.ts';
import { webhookQueue } from './webhook-queue.ts';

async function deliverTo(answer: Answer) {
  const { url, requests } = await startReceiver(answer);
  const entry = await (await webhookQueue({ url })).deliver();
  return { ...entry, requests, waitSeconds: (Number(entry.nextRetryAt) - Number(entry.lastFailedAt)) / 1000 };
}

test.each([
  [undefined, { succeeded: [200, 202, 204], pending: [400, 405, 410, 413, 415, 422] }],
  [undefined, { retrying: [301, 304, 401, 403, 404, 408, 409, 429, 500, 503] }],
  [[404], { pending: [404], retrying: [400] }],
  [[], { retrying: [410] }],
])('with permanentStatuses %j: %j', async (permanentStatuses, outcomes) => {
  const receiver = await startReceiver();
  const { deliver } = await webhookQueue({ url: receiver.url, permanentStatuses });
  for (const [status, codes] of Object.entries<number[]>(outcomes)) {
    for (const code of codes) {
      receiver.answer = (response) => response.writeHead(code).end();
      const errorCode = status === 'pending' ? 'permanent' : 'delivery_failed';
      const failure = status === 'succeeded' ? {} : { errorCode, errorDetail: String(code) };
      expect(await deliver()).toMatchObject({ status, ...failure, history: [{ response: { status: code } }] });
    }
  }
});

test.each([
  ['120', 120],
  ['-3', 600],
  ['1.5', 600],
  ['soon', 600],
  ['Sun, 06 Nov 1994 08:49:37 GMT', 600],
  ['9'.repeat(20), 86_400],
  ['Fri, 01 Jan 2100 00:00:00 GMT', 86_400],
  ['Fri Jan  1 00:00:00 2100', 86_400],
])('Retry-After: %s waits %i seconds', async (value, seconds) => {
  const entry = await deliverTo((response) => response.writeHead(429, { 'retry-after': value }).end());
  expect(entry).toMatchObject({ status: 'retrying', errorDetail: '429', waitSeconds: seconds });
});

test('Retry-After with a date waits until then', async () => {
  const date = new Date(Date.now() + 7_200_000).toUTCString();
  const { waitSeconds } = await deliverTo((response) => response.writeHead(503, { 'retry-after': date }).end());
  expect(waitSeconds / 3600).toBeCloseTo(2, 1);
});

test('Retry-After: 0 retries at once, and uses up the retries', async () => {
  const entry = await deliverTo((response) => response.writeHead(503, { 'retry-after': '0' }).end());
  expect(entry).toMatchObject({ status: 'pending', reason: 'exhausted', attempts: 2 });
});

test('a redirect to a login page is a failure that shows the location', async () => {
  const entry = await deliverTo((response, { path }) =>
    response.writeHead(path === '/login' ? 200 : 302, { location: '/login' }).end(),
  );
  expect(entry).toMatchObject({ status: 'retrying', errorDetail: '302', error: expect.stringContaining('/login') });
  expect(entry.requests).toHaveLength(1);
});

test('a 500 of binary bytes is recorded as short, readable text', async () => {
  const bytes = Buffer.from(Array.from({ length: 500_000 }, (_, index) => index % 256));
  const { history, error } = await deliverTo((response) => response.writeHead(500).end(bytes));
  expect(error).toBe('The receiver answered HTTP 500');
  expect(history[0].response?.body).toMatch(/^(?=.*ABCDEF)(?:[^\p{Control}\p{Surrogate}]|[\t\r\n]){1,2000}$/su);
});

test.each<[string, Answer]>([
  ['never ends', (response) => response.write('ok')],
  ['breaks off', (response) => response.write('ok', () => response.socket?.end())],
])('a 200 whose body %s is a success', async (_, answer) => {
  expect(await deliverTo(answer)).toMatchObject({ status: 'succeeded', attempts: 1 });
});
