import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Ga4Event } from '../../src/index.ts';
import { HOUR, range, START } from '../conformance/instance.ts';
import { ago, openGa4, order, orders, summaries } from './vendor-queue.ts';

it('sends the documented request', async () => {
  const { ga4, send } = await openGa4();
  const products = [{ sku: 'S-1', name: 'Kettle', price: 49.9, quantity: 1 }, {}];
  const context = { sessionId: 1798882100, consent: { ad_user_data: 'GRANTED', adPersonalization: false } };
  await send(order(1, { products, coupon: 'TEN', ga_client_id: '123.456' }, { userId: 'u-1', context }));
  expect(ga4.calls[0].json).toEqual({
    client_id: '123.456',
    user_id: 'u-1',
    consent: { ad_user_data: 'GRANTED', ad_personalization: 'DENIED' },
    events: [
      {
        name: 'purchase',
        timestamp_micros: START * 1000,
        params: {
          transaction_id: 'order-1',
          value: 49.9,
          currency: 'EUR',
          items: [{ item_id: 'S-1', item_name: 'Kettle', price: 49.9, quantity: 1 }],
          coupon: 'TEN',
          session_id: '1798882100',
          engagement_time_msec: 1,
        },
      },
    ],
  });
  expect(ga4.events).toHaveLength(1);
});

it('renames events, and gives the others a name that GA4 takes', async () => {
  const { ga4, send } = await openGa4({ eventNames: { Error: 'app_error' } });
  const names = ['Error', 'Café  Visited!', 'videoPlay'];
  await send(...names.map((event) => order(1, {}, { event })), order(1, {}, { type: 'page' }));
  expect(ga4.events.map(({ name }) => name)).toEqual(['app_error', 'cafe_visited', 'videoPlay', 'page_view']);
});

it('passes on the properties that fit, and none that is plainly personal', async () => {
  const { ga4, send } = await openGa4();
  const personal = { userEmail: 'x', phone: '1', firstName: 'Jo', contact: 'jo@shop.example' };
  const properties = {
    'Plan Name': 'pro',
    seats: 3,
    trial: true,
    note: 'x'.repeat(101),
    google_x: 1,
    deep: {},
    ...personal,
  };
  await send({ event: 'Upgraded', userId: 'u-1', properties });
  expect(ga4.events[0].params).toEqual({
    engagement_time_msec: 1,
    plan_name: 'pro',
    seats: 3,
    trial: 'true',
    note: expect.stringMatching(/^x{99}.$/),
  });
});

it('sends no email in a search, in a page or across the cut of a long property', async () => {
  const { ga4, send } = await openGa4();
  const url = 'https://shop.example/?to=jo%40shop.example&step=2';
  const context = { page: { url, referrer: url, title: 'Orders of jo@shop.example' } };
  const properties = { query: 'jo@shop.example', note: `${'x '.repeat(46)}jo@shop.example` };
  await send({ event: 'Products Searched', userId: 'u-1', context, properties });
  expect(ga4.events[0].params).toEqual({
    engagement_time_msec: 1,
    search_term: '(redacted)',
    page_location: 'https://shop.example/?to=(redacted)&step=2',
    page_referrer: 'https://shop.example/?to=(redacted)&step=2',
    page_title: 'Orders of (redacted)',
  });
});

it('sends nothing that GA4 would drop, whatever the properties', async () => {
  const { ga4, send } = await openGa4();
  const key = fc.oneof(fc.stringMatching(/^[a-z_]{1,45}$/), fc.string({ unit: 'grapheme' }), fc.constant('items'));
  const value = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.string({ unit: 'grapheme', maxLength: 150, size: 'max' }));
  const samples = fc.sample(fc.dictionary(key, value, { maxKeys: 120, size: 'max' }), { seed: 7, numRuns: 30 });
  await send(...samples.map((properties) => ({ event: 'Seen', userId: 'u-1', properties })));
  expect(ga4.events).toHaveLength(30);
});

it("puts only one person's events with one consent in a request, and at most 25", async () => {
  const { ga4, send } = await openGa4();
  const refused = order(1, {}, { context: { consent: { adUserData: false } } });
  await send(order(1), order(2), refused, order(1));
  expect(ga4.calls.map(({ json }) => json)).toMatchObject([
    { client_id: 'visitor-1', events: { length: 2 } },
    { client_id: 'visitor-2', events: { length: 1 } },
    { client_id: 'visitor-1', events: { length: 1 }, consent: { ad_user_data: 'DENIED' } },
  ]);
  await send(...Array(60).fill(order(3)), ...orders(60));
  expect(ga4.events).toHaveLength(124);
});

it('splits a request that is too large, and refuses an event that is', async () => {
  const { ga4, send } = await openGa4();
  const withProducts = (count: number) => order(1, { products: range(count).map(() => ({ name: 'é'.repeat(100) })) });
  const jobs = await send(withProducts(400), withProducts(400), withProducts(700));
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'succeeded 1', 'pending 1 INVALID_EVENT']);
  expect(ga4.events).toHaveLength(2);
});

it.each<[object, Partial<Ga4Event>, string]>([
  [{ timestamp: ago(72 * HOUR) }, {}, 'more than 3 days old'],
  [{ event: 'Session Start' }, {}, 'name: is a name that GA4 reserves'],
  [{ event: '3D View' }, {}, 'starting with a letter'],
  [{ event: 'x'.repeat(41) }, {}, 'up to 40'],
  [{ event: '注文 1' }, {}, 'up to 40 letters'],
  [{ anonymousId: undefined }, {}, 'needs an anonymousId or a userId'],
  [{}, { params: { ga_x: 1 } }, 'params.ga_x: starts with a prefix'],
  [{}, { params: { x: 'x'.repeat(101) } }, 'params.x: '],
  [{}, { params: Object.fromEntries(range(26).map((number) => [`p${number}`, 1])) }, 'more than 25'],
  [{}, { params: { items: [{ price: 1 }] } }, 'needs an item_id'],
  [{}, { user_properties: { plan: { value: 'x'.repeat(37) } } }, 'user_properties.plan.value: '],
])('refuses with no call what GA4 would drop in silence (%#)', async (fields, mapped, words) => {
  const { ga4, send } = await openGa4({ map: (event) => ({ ...event, ...mapped }) });
  const jobs = await send(order(1, {}, fields));
  expect(await jobs()).toMatchObject([{ reason: 'permanent', error: expect.stringContaining(words) }]);
  expect(ga4.calls).toEqual([]);
});

it('fails only the events of the request that failed, and refuses a replay that has come too late', async () => {
  const { reprise, ga4, send } = await openGa4({}, { retry: { maxRetries: 0 } });
  ga4.override = ({ body }) => (body.includes('visitor-1') ? { status: 500 } : undefined);
  const jobs = await send(...orders(3));
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'pending 1 500', 'succeeded 1']);
  await reprise.advance('3d');
  await reprise.dlq.replay((await jobs())[1].id);
  await reprise.drain();
  expect(summaries(await jobs())[1]).toBe('pending 2 EVENT_TOO_OLD');
});
