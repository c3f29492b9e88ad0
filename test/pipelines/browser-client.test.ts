import { build } from 'esbuild';
import { expect } from 'vitest';
import { browserTest, openPage } from '../support/browser.ts';
import { startReceiver } from '../support/receiver.ts';
import { ROOT } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';
import { startShop, WRITE_KEY } from './shop-pipeline.ts';

const TYPES = ['alias', 'group', 'identify', 'page', 'screen', 'track'];

/** A shop's page script, with the client set up as the manual says. Given its settings, it loads none from a CDN. */
async function bundleScript(apiHost: string, deliveryStrategy: object | undefined) {
  const contents = `
    import { AnalyticsBrowser } from '@segment/analytics-next';
    const writeKey = '${WRITE_KEY}';
    const segment = { apiKey: writeKey, ...${JSON.stringify({ apiHost, protocol: 'http', deliveryStrategy })} };
    const analytics = AnalyticsBrowser.load(
      { writeKey, cdnSettings: { integrations: { 'Segment.io': segment }, metrics: { flushTimer: 100 } } },
      { integrations: { 'Segment.io': segment } },
    );
    analytics.page('Pricing');
    analytics.identify('u1', { plan: 'pro' });
    analytics.screen('Home');
    analytics.group('g1');
    analytics.alias('u2');
    analytics.track('Order Completed', { total: 19.9 });`;
  const { outputFiles } = await build({ stdin: { contents, resolveDir: ROOT }, bundle: true, write: false });
  return outputFiles[0].text;
}

browserTest.for([
  ['one at a time', undefined, ['a', 'g', 'i', 'm', 'p', 's', 't']],
  ['in a batch', { strategy: 'batching', config: { size: TYPES.length } }, ['b', 'm']],
] as const)("Segment's browser client sends every call from another origin, %s", async ([, strategy, paths]) => {
  const { url, delivered } = await startShop({ queues: { a: {} } });
  const script = await bundleScript(`${new URL(url).host}/v1`, strategy);
  const site = await startReceiver((response, { path }) => {
    if (path === '/shop.js') return response.writeHead(200, { 'content-type': 'text/javascript' }).end(script);
    response.writeHead(200, { 'content-type': 'text/html', 'content-security-policy': `default-src 'self' ${url}` });
    response.end('<!doctype html><title>Shop</title><script src="/shop.js"></script>');
  });
  const page = await openPage(site.url);
  // While it intercepts requests, Playwright answers preflights itself. The page's policy keeps other hosts out instead.
  await page.context().unrouteAll();
  const answered = new Set<string>();
  page.on('response', (response) => {
    if (response.ok() && response.url().startsWith(url)) answered.add(response.url());
  });
  await page.goto('/');

  await waitFor(() => expect([...answered].sort()).toEqual(paths.map((path) => `${url}/v1/${path}`)));
  const { a: texts } = await delivered();
  const events = texts.map((text) => JSON.parse(text));
  expect(events.map(({ type }) => type).sort()).toEqual(TYPES);
  expect(events.find(({ type }) => type === 'track')).toMatchObject({
    event: 'Order Completed',
    properties: { total: 19.9 },
    context: { page: { url: `${site.url}/` } },
  });
  expect(texts.join()).not.toContain(WRITE_KEY);
});
