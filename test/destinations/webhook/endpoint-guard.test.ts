import { describe, expect, it, vi } from 'vitest';
import { createAuthority } from '../../support/certificates.ts';
import { startProxy } from '../../support/http-proxy.ts';
import { startReceiver, startTlsReceiver } from '../../support/receiver.ts';
import { RECEIVERS_ONLY, stubResolver } from './loopback-only.ts';
import { webhookQueue } from './webhook-queue.ts';

const resolver = stubResolver();
const REFUSED = { status: 'pending', reason: 'permanent', errorDetail: 'address_not_allowed' };

async function watchedReceiver(...given: Parameters<typeof startReceiver>) {
  const receiver = await startReceiver(...given);
  const connected = vi.fn();
  receiver.server.on('connection', connected);
  return { ...receiver, connected };
}

describe.each(['no proxy', 'a proxy', 'NO_PROXY'])('With %s', (way) => {
  async function start() {
    const [proxy, receiver] = await Promise.all([startProxy(), watchedReceiver()]);
    if (way !== 'no proxy') vi.stubEnv('HTTP_PROXY', proxy.url);
    if (way === 'NO_PROXY') vi.stubEnv('NO_PROXY', 'customer.test');
    return { proxy, receiver };
  }

  it('refuses every way of writing a private address, before any connection', async () => {
    const { proxy, receiver } = await start();
    const hosts = [
      '127.0.0.1',
      '2130706433',
      '0177.0.0.1',
      '0x7f.1',
      '127.1',
      '127.0.0.1.',
      '[::ffff:127.0.0.1]',
      '[::1]',
    ];
    let url = '';
    const { deliver } = await webhookQueue({ endpoint: () => ({ url }) });
    for (const host of [...hosts, 'localhost', 'customer.test', 'customer.test@127.0.0.1']) {
      for (const scheme of ['http', 'https']) {
        url = `${scheme}://${host}:${receiver.port}/`;
        expect(await deliver(), url).toMatchObject(REFUSED);
      }
    }
    expect(receiver.connected).not.toHaveBeenCalled();
    expect(proxy.sockets).toEqual([]);
  });

  it('refuses a name if any one of its addresses is private', async () => {
    const { receiver } = await start();
    resolver.answer = () => ['127.0.0.1', '::ffff:127.0.0.2'];
    const url = `http://customer.test:${receiver.port}/`;
    const { deliver } = await webhookQueue({ endpoint: () => ({ url }), allowPrivate: RECEIVERS_ONLY });
    expect(await deliver()).toMatchObject(REFUSED);
    expect(receiver.connected).not.toHaveBeenCalled();
  });

  it('connects to the address that it checked, and checks again for the next connection', async () => {
    const { proxy, receiver } = await start();
    receiver.server.prependListener('request', (_, response) => response.setHeader('connection', 'close'));
    resolver.answer = () => [resolver.asked.length === 1 ? '127.0.0.1' : '127.0.0.2'];
    const host = `customer.test:${receiver.port}`;
    const { deliver } = await webhookQueue({
      endpoint: () => ({ url: `http://${host}/` }),
      allowPrivate: RECEIVERS_ONLY,
    });
    expect(await deliver()).toMatchObject({ status: 'succeeded' });
    expect(resolver.asked).toHaveLength(1);
    expect(await deliver()).toMatchObject(REFUSED);
    expect(receiver.requests).toMatchObject([{ headers: { host } }]);
    expect(proxy.seen).toEqual(way === 'a proxy' ? [`CONNECT 127.0.0.1:${receiver.port}`] : []);
  });

  it("checks the certificate against the URL's name", async () => {
    await start();
    const { ca, issue } = createAuthority();
    const { port } = await startTlsReceiver(issue('server', { hosts: 'DNS:customer.test' }));
    let name = 'customer.test';
    const endpoint = () => ({ url: `https://${name}:${port}/` });
    const { deliver } = await webhookQueue({ endpoint, allowPrivate: RECEIVERS_ONLY, tls: { ca } });
    expect(await deliver()).toMatchObject({ status: 'succeeded' });
    name = 'other.test';
    const entry = await deliver();
    expect(entry).toMatchObject({
      status: 'retrying',
      history: [{ error: expect.stringMatching(/another host name/) }],
    });
    expect(JSON.stringify(entry)).not.toMatch(/(other|customer)\.test/);
  });
});

it('follows no redirect', async () => {
  const inner = await watchedReceiver();
  const outer = await startReceiver((response) => response.writeHead(307, { location: inner.url }).end());
  const { deliver } = await webhookQueue({ endpoint: () => ({ url: outer.url }), allowPrivate: RECEIVERS_ONLY });
  expect(await deliver()).toMatchObject({ status: 'retrying', errorDetail: '307' });
  expect(inner.connected).not.toHaveBeenCalled();
});

it('does not use a connection that another queue has opened', async () => {
  const receiver = await startReceiver();
  const url = `http://customer.test:${receiver.port}/`;
  const { reprise, deliver } = await webhookQueue({ endpoint: () => ({ url }) });
  await reprise.queue('fixed', { webhook: { url } }).add(1);
  await reprise.queue('trusted', { webhook: { endpoint: () => ({ url }), allowPrivate: RECEIVERS_ONLY } }).add(1);
  await reprise.drain();
  expect(await deliver()).toMatchObject(REFUSED);
  expect(receiver.requests).toHaveLength(2);
});

it("keeps a refusal permanent when one of the endpoint's values is masked in it", async () => {
  const { url } = await startReceiver();
  const { deliver } = await webhookQueue({ endpoint: () => ({ url, headers: { 'x-kind': 'public' } }) });
  expect(await deliver()).toMatchObject(REFUSED);
});
