import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createTestReprise } from '../../../src/testing/index.ts';
import { numbers } from '../../support/live-reprise.ts';
import { type Answer, startReceiver } from '../../support/receiver.ts';
import { webhookQueue } from './webhook-queue.ts';

// Loaded ahead, so that the short timeouts below do not pass while it loads.
await import('undici');

/** A receiver that notes the most connections that were open at any of its requests, and how many it has had. */
async function startCountingReceiver(answer?: Answer) {
  const sockets: Socket[] = [];
  const receiver = await startReceiver(answer);
  const counts = { most: 0, total: 0 };
  receiver.server.on('connection', (socket) => {
    counts.total = sockets.push(socket);
  });
  receiver.server.on('request', () => {
    counts.most = Math.max(counts.most, sockets.filter((socket) => socket.readable && socket.writable).length);
  });
  const reprise = await createTestReprise();
  onTestFinished(() => reprise.close());
  return { ...receiver, counts, reprise };
}

test.each([1, 5, 20])('a backlog opens no more connections than its concurrency of %i', async (concurrency) => {
  const { url, requests, counts, reprise } = await startCountingReceiver();
  await reprise.queue('orders', { webhook: { url }, concurrency }).addMany(numbers(200));
  await reprise.drain();
  expect(requests).toHaveLength(200);
  expect(counts.total).toBeLessThanOrEqual(concurrency);
});

test('the steps of a workflow that call one receiver share its connections', async () => {
  const { url, requests, counts, reprise } = await startCountingReceiver();
  const steps = ['reserve', 'charge', 'ship'].map((name) => ({ name, webhook: { url: `${url}/${name}` } }));
  await reprise.queue('orders', { steps, concurrency: 2 }).addMany(numbers(20));
  await reprise.drain();
  expect(requests.filter(({ path }) => path === '/ship')).toHaveLength(20);
  expect(counts.total).toBeLessThanOrEqual(2);
});

test('a channel sends its messages over one connection', async () => {
  const { url, requests, counts, reprise } = await startCountingReceiver();
  reprise.channel('ops', { slack: { url } });
  for (const _ of numbers(4)) await reprise.notifications.test('ops');
  await reprise.drain();
  expect([requests.length, counts.total]).toEqual([4, 1]);
});

test.each([
  ['time out', () => {}],
  ['get too long a reply', (response: ServerResponse) => response.write('x'.repeat(200_000))],
  [
    'get a reply that ends the connection',
    (response: ServerResponse) => response.setHeader('connection', 'close').end(),
  ],
])('requests that %s give up their connection before the next is opened', async (_, answer) => {
  const { url, requests, counts, reprise } = await startCountingReceiver(answer);
  const options = { webhook: { url }, concurrency: 1, timeout: '150ms', breaker: false as const };
  await reprise.queue('orders', options).addMany(numbers(5));
  await reprise.drain();
  expect(requests.length).toBeGreaterThan(0);
  expect(counts.most).toBe(1);
});

test('a request that times out in the TLS handshake closes its connection', async () => {
  const sockets: Socket[] = [];
  const silent = createServer((socket) => sockets.push(socket.resume()));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silent.close());
  const url = `https://127.0.0.1:${(silent.address() as AddressInfo).port}`;
  const { deliver } = await webhookQueue({ url }, { timeout: '200ms' });
  expect(await deliver()).toMatchObject({ errorCode: 'timeout' });
  // undici itself would give up after 10 seconds.
  await vi.waitFor(() => expect(sockets.filter(({ closed }) => !closed)).toEqual([]), 5000);
});
