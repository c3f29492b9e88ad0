import dns from 'node:dns';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { proxiesFor } from '../../../src/destinations/node/proxy.ts';
import { createReprise } from '../../../src/index.ts';
import { startInstallation } from '../../cli/installation.ts';
import { createAuthority } from '../../support/certificates.ts';
import { HIDDEN_HOST, hidden, startProxy } from '../../support/http-proxy.ts';
import { numbers } from '../../support/live-reprise.ts';
import { closedPort, EXACT_JSON, startReceiver, startTlsReceiver } from '../../support/receiver.ts';
import { startGa4 } from '../../support/vendors/ga4.ts';
import { startGoogleAds } from '../../support/vendors/google-ads.ts';
import { startMeta } from '../../support/vendors/meta.ts';
import { newClock, openQueue, order, orders } from '../vendors/vendor-queue.ts';
import { webhookQueue } from './webhook-queue.ts';

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, '');
  // A request that passes the proxy by stays on this machine too.
  vi.spyOn(dns, 'lookup').mockImplementation((...args) => {
    const address = args[1]?.all ? [[{ address: '127.0.0.1', family: 4 }]] : ['127.0.0.1', 4];
    process.nextTick(args.at(-1), null, ...address);
  });
});

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test('webhooks, steps and channels go through HTTP_PROXY', async () => {
  const [proxy, receiver] = await Promise.all([startProxy(), startReceiver()]);
  vi.stubEnv('HTTP_PROXY', proxy.url);
  const url = hidden(receiver.url);
  const { reprise, deliver } = await webhookQueue({ url: `${url}/queue?a=1` });
  expect(await deliver()).toMatchObject({ status: 'succeeded' });
  await reprise.queue('flow', { steps: [{ name: 'call', webhook: { url: `${url}/step` } }] }).add({});
  await reprise.drain();
  reprise.channel('ops', { slack: { url: `${url}/slack` } });
  await reprise.notifications.test('ops');
  await reprise.drain();
  expect(proxy.seen).toEqual(['/queue?a=1', '/step', '/slack'].map((path) => `POST ${url}${path}`));
  expect(receiver.requests[0]).toMatchObject({ headers: { host: new URL(url).host }, body: Buffer.from(EXACT_JSON) });
});

test('https is tunnelled through https_proxy, with its certificates and within its concurrency', async () => {
  const { ca, issue } = createAuthority();
  const server = issue('server', { hosts: `DNS:${HIDDEN_HOST}` });
  const [proxy, receiver] = await Promise.all([startProxy(), startTlsReceiver({ ...server, ca, requestCert: true })]);
  vi.stubEnv('https_proxy', proxy.url.replace('http://', ''));
  const url = hidden(receiver.url);
  const { reprise } = await webhookQueue({ url, tls: { ca, ...issue('client') } }, { concurrency: 2 });
  await reprise.queue('orders').addMany(numbers(20));
  await reprise.drain();
  expect(receiver.requests).toHaveLength(20);
  expect(receiver.requests[0]?.headers).not.toHaveProperty('proxy-authorization');
  expect(proxy.seen).toEqual(Array(2).fill(`CONNECT ${new URL(url).host}`));
});

test('a host in NO_PROXY is reached directly, with its certificates', async () => {
  const { ca, issue } = createAuthority();
  const proxy = await startProxy();
  const receiver = await startTlsReceiver(issue('server', { hosts: `DNS:${HIDDEN_HOST}` }));
  vi.stubEnv('HTTPS_PROXY', proxy.url);
  vi.stubEnv('NO_PROXY', 'shop.example, .test');
  const { deliver } = await webhookQueue({ url: hidden(receiver.url), tls: { ca } });
  expect([(await deliver()).status, proxy.seen]).toEqual(['succeeded', []]);
});

test.each([
  ['http://localhost:8080', true],
  ['http://127.1.2.3', true],
  ['http://[::1]', true],
  ['https://192.0.2.7', true],
  ['https://[2001:db8::5]', true],
  ['https://198.51.100.7', false],
  ['https://localhost.example', false],
])('loopback and the ranges in NO_PROXY need no proxy: %s', (url, direct) => {
  const env = { HTTP_PROXY: 'proxy.example:3128', NO_PROXY: 'shop.example,192.0.2.0/24 2001:db8::/32,/8' };
  expect(proxiesFor(new URL(url), env) === null).toBe(direct);
});

test('the three vendors go through the proxy', async () => {
  const clock = newClock();
  const proxy = await startProxy();
  vi.stubEnv('HTTP_PROXY', proxy.url);
  const standIns = { googleAds: startGoogleAds, meta: startMeta, ga4: startGa4 };
  for (const [name, start] of Object.entries(standIns)) {
    const { options, calls } = await start(clock.now);
    const given = JSON.parse(JSON.stringify(options).replaceAll('127.0.0.1', HIDDEN_HOST));
    const { reprise, send } = await openQueue({ [name]: given }, { clock });
    const read = await send(order(1));
    await reprise.advance('2h');
    expect(await read()).toMatchObject([{ status: 'succeeded' }]);
    expect(proxy.seen.splice(0)).toHaveLength(calls.length);
  }
});

test("a proxy's error page does not bring its password into the history", async () => {
  const proxy = await startReceiver((response, { headers }) =>
    response.writeHead(503).end(`mailto:admin?body=${encodeURIComponent(`${headers['proxy-authorization']}`)}`),
  );
  vi.stubEnv('HTTP_PROXY', `shop:proxy%20p%40ssword@127.0.0.1:${proxy.port}`);
  const reprise = await createReprise({ database: ':memory:', background: false });
  onTestFinished(() => reprise.close());
  const { id } = await reprise.queue('orders', { webhook: { url: `http://${HIDDEN_HOST}` } }).add({});
  await reprise.tick();
  expect((await reprise.job(id))?.history[0]?.response?.body).toBe('mailto:admin?body=Basic%20[redacted]');
});

const FAULTS = {
  'wants another password': async () => [`http://shop:wrong-password@${(await startProxy()).address}`, 'wants a user'],
  'is down': async () => [`http://shop:wrong-password@127.0.0.1:${await closedPort()}`, 'the proxy cannot be reached'],
  'has a bare % in its password': async () => ['http://shop:wrong-password%@127.0.0.1', 'Percent-encode'],
  'is no URL': async () => ['ftp://shop:wrong-password@127.0.0.1', '_PROXY is not the URL of a proxy'],
};

test.each(Object.entries(FAULTS))(
  'a proxy that %s is named as the cause, and opens the breaker',
  async (_, arrange) => {
    const [proxyUrl, words] = await arrange();
    vi.stubEnv('HTTP_PROXY', proxyUrl);
    for (const url of ['http', 'https'].map((scheme) => `${scheme}://${HIDDEN_HOST}:8443`)) {
      for (const destination of [
        { webhook: { url } },
        { meta: { baseUrl: url, pixelId: '1', accessToken: 'token' } },
      ]) {
        const { send, breaker } = await openQueue(destination);
        const [job] = await (await send(...orders(10)))();
        expect(job?.error).toContain(words);
        expect(JSON.stringify(job)).not.toContain('wrong-password');
        expect((await breaker())?.openedAt).toBeInstanceOf(Date);
      }
    }
  },
);

test('the command goes through the proxy, and says when that refuses', async () => {
  const [proxy, { url, run, refused }] = await Promise.all([startProxy(), startInstallation()]);
  const { code, stdout } = await run('queues', '', { REPRISE_URL: hidden(url), HTTP_PROXY: proxy.url });
  expect([code, stdout]).toEqual([0, expect.stringContaining('orders')]);
  expect(proxy.seen[0]).toContain(`GET ${hidden(url)}/v1/admin/queues`);

  proxy.refusal = 403;
  const env = { REPRISE_URL: hidden(url).replace('http', 'https'), HTTPS_PROXY: proxy.url };
  expect(await refused('queues', '', env)).toMatch(/Cannot reach .*the proxy refused .*403/s);
});
