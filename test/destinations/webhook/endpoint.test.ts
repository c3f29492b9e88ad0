import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Webhook } from 'standardwebhooks';
import { expect, it, onTestFinished } from 'vitest';
import { fetchTransport } from '../../../src/cloudflare/fetch-transport.ts';
import { Redactor } from '../../../src/core/access/redactor.ts';
import { destinationOf } from '../../../src/destinations/destination-of.ts';
import { MOST_IDLE_CONNECTIONS } from '../../../src/destinations/node/guarded-transports.ts';
import { createReprise, RetryAfter } from '../../../src/index.ts';
import { numbers, waitForCounts } from '../../support/live-reprise.ts';
import { closedPort, startReceiver, WEBHOOK_SECRET } from '../../support/receiver.ts';
import { tempFolder } from '../../support/temp-folder.ts';
import { waitFor } from '../../support/wait-for.ts';
import { RECEIVERS_ONLY as allowPrivate, stubResolver } from './loopback-only.ts';
import { webhookQueue } from './webhook-queue.ts';

const resolver = stubResolver();
const NEW_SECRET = `whsec_${btoa('the key after it was rotated')}`;

async function openOnFile(folder = tempFolder()) {
  const reprise = await createReprise({ database: join(folder, 'reprise.db') });
  onTestFinished(() => reprise.close({ grace: 0 }));
  return reprise;
}

it('finds the URL, secret and headers again at each attempt', async () => {
  const [old, moved] = await Promise.all([startReceiver((response) => response.writeHead(503).end()), startReceiver()]);
  const { reprise, deliver } = await webhookQueue({
    allowPrivate,
    secret: WEBHOOK_SECRET,
    headers: { 'X-Sender': 'shop', 'X-Plan': 'free' },
    endpoint: async ({ attempt }) =>
      attempt === 1
        ? { url: old.url, secret: null }
        : { url: `${moved.url}/new?a=1`, secret: NEW_SECRET, headers: { 'x-plan': 'paid' } },
  });
  const { id } = await deliver();
  await reprise.advance('1h');
  expect(await reprise.job(id)).toMatchObject({ status: 'resolved' });
  for (const [{ requests }, secret] of [
    [old, WEBHOOK_SECRET],
    [moved, NEW_SECRET],
  ] as const)
    expect(new Webhook(secret).verify(requests[0].body, requests[0].headers)).toHaveProperty('camelCase');
  expect(moved.requests).toMatchObject([{ path: '/new?a=1', headers: { 'x-sender': 'shop', 'x-plan': 'paid' } }]);
});

it.each([
  [null, 'no_endpoint', /found no receiver/],
  [undefined, 'no_endpoint', /found no receiver/],
  [{}, 'invalid_endpoint', /url: /],
  [{ url: 'file:///private-path' }, 'invalid_endpoint', /url: must be an http/],
  [{ url: 'http://a.test', secret: 'private-word' }, 'invalid_endpoint', /secret: must be/],
  [{ url: 'http://a.test', secrets: NEW_SECRET }, 'invalid_endpoint', /Did you mean "secret"/],
  [{ url: 'http://a.test', headers: { a: 'private-word\r\nb: c' } }, 'invalid_endpoint', /headers.a: must be one line/],
])('fails permanently for the endpoint %j', async (found, errorDetail, words) => {
  const entry = await (await webhookQueue({ endpoint: () => found as never })).deliver();
  expect(entry).toMatchObject({ status: 'pending', errorDetail, history: [{ error: expect.stringMatching(words) }] });
  expect(JSON.stringify(entry)).not.toContain('private-');
});

it('retries when the endpoint function throws', async () => {
  const { deliver } = await webhookQueue({ endpoint: () => Promise.reject(new RetryAfter('1m')) });
  expect(await deliver()).toMatchObject({ status: 'retrying' });
});

it('stores nothing of the endpoint, even if the receiver repeats it or cannot be reached', async () => {
  const receiver = await startReceiver((response, { path, headers }) =>
    response
      .writeHead(302, { location: `https://${headers.host}${path}` })
      .end(`${JSON.stringify({ path, headers })} ${NEW_SECRET} ${NEW_SECRET.slice(6)} ${headers['x-team']}`),
  );
  resolver.answer = (name) => (name === 'zq.io' ? [] : ['127.0.0.1']);
  const hosts = [`zq-host.test:${receiver.port}`, `zq-host.test:${await closedPort()}`, 'zq.io'];
  const folder = tempFolder();
  const reprise = await openOnFile(folder);
  const endpoint = ({ payload }: { payload: number }) => ({
    url: `http://user:zq-password@${hosts[payload]}/in/zq-path?id=zq-query`,
    secret: NEW_SECRET,
    headers: { 'x-api-key': 'zq-credential', 'x-team': 'zq-plain' },
  });
  await reprise
    .queue<number>('hooks', { webhook: { endpoint, allowPrivate }, retry: { delays: [] } })
    .addMany([0, 1, 2]);
  await waitForCounts(reprise, { pending: 3 });
  const { events } = await reprise.dlq.search();
  expect(events.map(({ errorDetail }) => errorDetail).sort()).toEqual(['302', 'ECONNREFUSED', 'ENOTFOUND']);
  await reprise.close();
  const stored = readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), 'latin1'))
    .join();
  expect(stored).toContain('[redacted]');
  for (const text of ['zq-', 'zq.io', '127.0.0.1', NEW_SECRET.slice(6), btoa('user:zq-password')])
    expect(stored.includes(text), text).toBe(false);
});

it('keeps a bounded number of connections to any number of hosts, and uses them again', async () => {
  const { server, port, requests } = await startReceiver();
  server.keepAliveTimeout = 600_000;
  const endpoint = ({ payload }: { payload: unknown }) => ({ url: `http://c${payload}.test:${port}/` });
  const { reprise } = await webhookQueue({ endpoint, allowPrivate });
  const hosts = MOST_IDLE_CONNECTIONS + 200;
  const countOpen = promisify(server.getConnections.bind(server));
  await reprise.queue('orders').addMany(numbers(hosts));
  await reprise.drain();
  await waitFor(async () => expect(await countOpen()).toBe(MOST_IDLE_CONNECTIONS));
  await reprise.queue('orders').add(hosts - 50);
  await reprise.drain();
  expect([requests.length, resolver.asked.length]).toEqual([hosts + 1, hosts]);
  await reprise.close();
  await waitFor(async () => expect(await countOpen()).toBe(0));
});

const silenceUntilTestEnds = () => new Promise<string[]>((resolve) => onTestFinished(() => resolve([])));

it('lets the names whose servers are silent take only one of the threads that look names up', async () => {
  const { port } = await startReceiver();
  const silence = silenceUntilTestEnds();
  resolver.answer = (name) => (name.startsWith('silent') ? silence : ['127.0.0.1']);
  resolver.query = (name) => Promise.reject({ code: name.startsWith('silent') ? 'ETIMEOUT' : 'ENOTFOUND' });
  const reprise = await openOnFile();
  const endpoint = ({ payload }: { payload: string }) => ({ url: `http://${payload}.test:${port}/` });
  const options = { webhook: { endpoint, allowPrivate }, breaker: false } as const;
  for (const name of ['hooks', 'more-hooks'])
    await reprise.queue<string>(name, options).addMany(numbers(5).flatMap((n) => [`silent-${name}-${n}`, `well-${n}`]));
  await waitForCounts(reprise, { succeeded: 10, retrying: 9, running: 1 });
  expect(resolver.asked.filter((name) => name.startsWith('silent'))).toHaveLength(1);
  expect((await reprise.dlq.search({ status: 'retrying' })).events[0].error).toMatch(/could not be looked up/);
});

it("delivers while one customer's receiver and another's name server hang", async () => {
  const receiver = await startReceiver((response, { path }) => path === '/hangs' || response.end());
  const silence = silenceUntilTestEnds();
  resolver.answer = (name) => (name === 'silent.test' ? silence : ['127.0.0.1']);
  const reprise = await openOnFile();
  const endpoint = ({ payload }: { payload: string }) => ({ url: payload.replace('PORT', String(receiver.port)) });
  const queue = reprise.queue<string>('hooks', { webhook: { endpoint, allowPrivate }, concurrency: 25 });
  await queue.addMany(numbers(10).flatMap(() => ['http://shared.test:PORT/hangs', 'http://silent.test:PORT/']));
  await waitFor(() => expect(receiver.requests).toHaveLength(10));
  await queue.addMany(Array(30).fill('http://shared.test:PORT/answers'));
  await waitForCounts(reprise, { succeeded: 30, running: 20 });
  expect(resolver.asked.filter((name) => name === 'silent.test')).toHaveLength(1);
});

it.each([
  [{ endpoint: 'https://a.test' }, /webhook.endpoint: must be a function, so it can be given only in code/],
  [{ endpoint: () => null, url: 'https://a.test' }, /Give either url or endpoint/],
  [{ endpoint: () => null, allowPrivate: ['10.0.0.1'] }, /allowPrivate.0: must be a CIDR range/],
])('refuses the options %j', async (webhook, words) => {
  await expect(webhookQueue(webhook as never)).rejects.toThrow(words);
});

it("is refused with a Worker's way of sending, and says why", () => {
  const declare = () =>
    destinationOf({ webhook: { endpoint: () => null } }, { openTransport: fetchTransport }, new Redactor());
  expect(declare).toThrow(/needs Node.*cannot check the address/);
});
