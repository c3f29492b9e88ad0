import { expect, it } from 'vitest';
import { segmentClient, WRITE_KEY } from '../../pipelines/shop-pipeline.ts';
import { databaseBytes, folderWithConfig, startServe } from '../../support/server-process.ts';
import { startGa4 } from '../../support/vendors/ga4.ts';
import { startGoogleAds } from '../../support/vendors/google-ads.ts';
import { startMeta } from '../../support/vendors/meta.ts';
import { waitFor } from '../../support/wait-for.ts';
import { order } from './vendor-queue.ts';

it("takes events from Segment's client through reprise serve to all three vendors", async () => {
  const [google, meta, ga4] = [await startGoogleAds(), await startMeta(), await startGa4()];
  const queues = {
    google: { googleAds: { ...google.options, confirmAfter: '10ms' } },
    meta: { meta: meta.options },
    ga4: { ga4: { ...ga4.options, eventNames: { 'Order Completed': 'order_paid' } } },
  };
  const destinations = [
    { queue: 'google', events: ['Order Completed'] },
    'meta',
    { queue: 'ga4', types: ['track', 'page'] },
  ];
  const folder = folderWithConfig(
    JSON.stringify({ queues, pipelines: { shop: { writeKey: WRITE_KEY, destinations } } }),
  );
  const server = await startServe(folder, { REPRISE_LOG_LEVEL: 'debug' });
  google.account.reasons.set('click-1', 'TOO_RECENT_CLICK');
  meta.pixel.refused.add('message-1');

  const { analytics, errors } = segmentClient(server.url);
  for (const number of [0, 1, 2]) analytics.track(order(number));
  analytics.page({ anonymousId: 'visitor-0', name: 'Pricing' });
  analytics.identify({ userId: 'u-1', messageId: 'who' });
  await analytics.closeAndFlush();

  const search = async (query: string) => (await server.get(`/v1/admin/dlq?pipeline_id=shop&${query}`)).json.events;
  const entries = async () =>
    (await search('status=all'))
      .map((one) => `${one.vendor} ${one.message_id} ${one.status} ${one.error_detail}`)
      .sort();
  const counts = () => [google.account.conversions.length, meta.pixel.events.length, ga4.events.length];
  await waitFor(async () => {
    expect(await entries()).toEqual([
      'google_ads message-1 retrying TOO_RECENT_CLICK',
      'meta message-1 pending 100',
      'meta who pending UNSUPPORTED_EVENT',
    ]);
    expect(counts()).toEqual([2, 3, 4]);
  });
  expect(ga4.events.map(({ name }) => name).sort()).toEqual(['order_paid', 'order_paid', 'order_paid', 'page_view']);

  google.account.reasons.clear();
  meta.pixel.refused.clear();
  const ids = (await search('status=all&q=message-1')).map(({ id }) => id);
  await server.post('/v1/admin/dlq/replay', { ids });
  await waitFor(async () => expect(await search('status=resolved')).toHaveLength(2));
  expect([counts(), errors]).toEqual([[3, 4, 4], []]);
  await server.stop();
  expect(databaseBytes(folder) + server.output.stderr).not.toContain('stand-in');
});
