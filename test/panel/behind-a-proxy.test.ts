import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { browserTest, openPage } from '../support/browser.ts';
import { startReceiver } from '../support/receiver.ts';
import { startApi } from '../support/start-api.ts';
import { PASSWORD } from '../support/visitor.ts';
import { button } from './retries-page.ts';

async function startProxy(target: string, added: IncomingHttpHeaders) {
  const server = createServer((incoming, outgoing) => {
    // Over plain HTTP, a browser sends this header only to a loopback address.
    const { 'sec-fetch-site': _, ...headers } = incoming.headers;
    const options = { method: incoming.method, headers: { ...headers, ...added } };
    const forwarded = request(target + incoming.url, options, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode as number, reply.headers)),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

browserTest.for([
  ['adds its own Bearer token', { authorization: 'Bearer a-token-of-the-gateway' }],
  ['passes Host without the port', { host: '127.0.0.1' }],
] as const)('behind a proxy that %s, the panel works and a page on another port cannot act', async ([, added]) => {
  const api = await startApi();
  const id = await api.fail();
  await api.reprise.users.create({ name: 'on-call', password: PASSWORD, role: 'operator' });
  const url = await startProxy(api.url, added);
  const page = await openPage(url, { refusals: [401] });
  // While it intercepts requests, Playwright answers preflights itself.
  await page.context().unrouteAll();
  await page.goto(`/#/jobs/${id}`);
  await page.getByLabel('Name').fill('on-call');
  await page.getByLabel('Password').fill(PASSWORD);
  await page.keyboard.press('Enter');
  await page.getByText('It broke').first().waitFor();

  // The browser sends the session's cookie from any port of the host. This page logs errors, so it has its own context.
  const neighbour = await startReceiver((response) => response.writeHead(200, { 'content-type': 'text/html' }).end());
  const context = await page
    .context()
    .browser()
    ?.newContext({ storageState: await page.context().storageState() });
  onTestFinished(() => context?.close());
  const other = await context?.newPage();
  await other?.goto(neighbour.url);
  const outcomes = await other?.evaluate(async (target) => {
    const ways: RequestInit[] = [{ mode: 'no-cors' }, { headers: { 'content-type': 'application/json' } }];
    const sent = ways.map((way) => fetch(target, { method: 'POST', credentials: 'include', body: '{}', ...way }));
    return (await Promise.allSettled(sent)).map(({ status }) => status);
  }, `${url}/v1/admin/queues/orders/pause`);
  expect(outcomes).toEqual(['fulfilled', 'rejected']);
  expect((await api.reprise.dlq.queue('orders')).paused).toBe(false);

  // This request has no body.
  await button(page, 'Sign out').click();
  await button(page, 'Sign in').waitFor();
  expect((await page.request.get('/v1/session')).status()).toBe(401);
});
