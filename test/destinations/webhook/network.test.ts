import dns from 'node:dns';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { closedPort, startReceiver } from '../../support/receiver.ts';
import { webhookQueue } from './webhook-queue.ts';

const retryable = (errorDetail: unknown) => ({
  status: 'retrying',
  errorCode: 'delivery_failed',
  errorDetail,
  history: [{ outcome: 'failed', errorDetail, error: expect.stringMatching(/\w/) }],
});

test('a refused connection is retried, and gets through once the receiver is up', async () => {
  const port = await closedPort();
  const { reprise, deliver } = await webhookQueue({ url: `http://127.0.0.1:${port}/` });
  const entry = await deliver();
  expect(entry).toMatchObject(retryable('ECONNREFUSED'));
  await startReceiver(undefined, port);
  await reprise.advance('10m');
  expect((await reprise.job(entry.id))?.status).toBe('resolved');
});

test('a name that does not resolve', async () => {
  const port = await closedPort();
  const failure = Object.assign(new Error('getaddrinfo ENOTFOUND localhost'), { code: 'ENOTFOUND' });
  const lookup = vi.spyOn(dns, 'lookup').mockImplementation((...args) => process.nextTick(args.at(-1), failure));
  onTestFinished(() => lookup.mockRestore());
  const { deliver } = await webhookQueue({ url: `http://localhost:${port}/` });
  expect(await deliver()).toMatchObject(retryable('ENOTFOUND'));
});

test('a kept-alive socket that the receiver closes as it is used again', async () => {
  const receiver = await startReceiver();
  const { reprise, deliver } = await webhookQueue({ url: receiver.url });
  await deliver();
  receiver.answer = (response) => response.socket?.end();
  const entry = await deliver();
  expect(entry).toMatchObject(retryable('UND_ERR_SOCKET'));
  receiver.answer = (response) => response.end();
  await reprise.advance('10m');
  expect((await reprise.job(entry.id))?.status).toBe('resolved');
});

test('a socket that was closed while idle costs no attempt', async () => {
  const receiver = await startReceiver();
  const connected = once(receiver.server, 'connection');
  const { deliver } = await webhookQueue({ url: receiver.url });
  await deliver();
  const [socket] = await connected;
  await once(socket.end(), 'close');
  expect(await deliver()).toMatchObject({ status: 'succeeded', attempts: 1 });
});

test('https to a port that speaks plain HTTP', async () => {
  const { url } = await startReceiver();
  const { deliver } = await webhookQueue({ url: url.replace('http', 'https') });
  expect(await deliver()).toMatchObject(retryable(expect.stringMatching(/SSL|EPROTO/)));
});

test('a receiver that never answers times out', async () => {
  const { url } = await startReceiver(() => {});
  const { deliver } = await webhookQueue({ url }, { timeout: '200ms' });
  expect(await deliver()).toMatchObject({ status: 'retrying', errorCode: 'timeout', error: 'Timed out after 200ms' });
});
