import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Ga4Event } from '../../../src/index.ts';
import { HOUR, range, START } from '../../conformance/instance.ts';
import { RESERVED_EVENTS } from '../../support/vendors/ga4.ts';
import { ago, openGa4, order, orders, summaries } from './vendor-queue.ts';

const SESSION = String(START / 1000);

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
    session_id: SESSION,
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
    session_id: SESSION,
    search_term: '(redacted)',
    page_location: 'https://shop.example/?to=(redacted)&step=2',
    page_referrer: 'https://shop.example/?to=(redacted)&step=2',
    page_title: 'Orders of (redacted)',
  });
});

it("keeps a page's address, referrer and title up to their own limits", async () => {
  const { ga4, send } = await openGa4();
  const pageOf = (extra: number) => ({
    url: 'https://shop.example/?utm_source=mail&q='.padEnd(1000 + extra, 'x'),
    referrer: 'https://search.example/'.padEnd(420 + extra, 'x'),
    title: 'x'.repeat(300 + extra),
  });
  const { url, referrer, title } = pageOf(0);
  const whole = { page_location: url, page_referrer: referrer, page_title: title };
  await send(
    { type: 'page', userId: 'u-1', context: { page: pageOf(0) } },
    { event: 'Seen', userId: 'u-1', properties: whole },
    { type: 'page', userId: 'u-1', properties: pageOf(1) },
  );
  const cut = { page_location: { length: 1000 }, page_referrer: { length: 420 }, page_title: { length: 300 } };
  const [inContext, inProperties, tooLong] = ga4.events.map(({ params }) => params);
  expect([inContext, inProperties]).toMatchObject([whole, whole]);
  for (const [name, { length }] of Object.entries(cut)) expect(tooLong[name]).toHaveLength(length);
});

it('keeps the campaign of an address that is too long, and sends no email from deep in it', async () => {
  const { ga4, send } = await openGa4();
  const url = `https://shop.example/?a=${'x'.repeat(900)}&to=jo%40shop.example&b=${'x'.repeat(200)}&utm_source=mail&gclid=g#top`;
  await send({ type: 'page', userId: 'u-1', context: { page: { url } } });
  expect(ga4.events[0].params.page_location).toMatch(
    /^https:..shop.example.\?utm_source=mail&gclid=g&a=x{900}&to=\(redacted\)&b=x+…$/,
  );
});

it.each([
  // A change in these numbers would count every visitor as a new user.
  [{ anonymousId: 'visitor-1' }, '2144221383.1070538172', SESSION],
  [{ userId: 'visitor-1', timestamp: ago(1) }, '2144221383.1070538172', String(START / 1000 - 1800)],
  [{ anonymousId: '12.34', context: { sessionId: 'not a number' } }, '12.34', SESSION],
  [{ anonymousId: 'a', context: { gaClientId: 'GA1.1.12.34' } }, '12.34', undefined],
  [{ properties: { ga_client_id: '12.34', ga_session_id: 56 } }, '12.34', '56'],
  [{ properties: { ga_client_id: '12.34', ga_session_id: 'GS2.1.s56$o2$g1' } }, '12.34', '56'],
  [{ properties: { ga_client_id: '12.34', session_id: 'GS1.1.56.2.1' } }, '12.34', '56'],
])('gives %j the client id %s and the session %s', async (fields, clientId, sessionId) => {
  const { ga4, send } = await openGa4();
  await send({ event: 'Seen', ...fields });
  expect(ga4.events.map(({ client_id, params }) => [client_id, params.session_id])).toEqual([[clientId, sessionId]]);
});

it('refuses every name that GA4 reserves', async () => {
  const { ga4, send } = await openGa4();
  const jobs = await send(...RESERVED_EVENTS.map((event) => order(1, {}, { event })));
  expect(await jobs()).toMatchObject(RESERVED_EVENTS.map(() => ({ error: expect.stringContaining('GA4 reserves') })));
  expect(ga4.calls).toEqual([]);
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
  const [one, , other] = ga4.events.map(({ client_id }) => client_id);
  expect(other).not.toBe(one);
  expect(ga4.calls.map(({ json }) => json)).toMatchObject([
    { client_id: one, events: { length: 2 } },
    { client_id: other, events: { length: 1 } },
    { client_id: one, events: { length: 1 }, consent: { ad_user_data: 'DENIED' } },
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
  [{}, { params: { page_title: 'x'.repeat(301) } }, 'params.page_title: '],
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
  ga4.override = ({ body }) => (body.includes('order-1') ? { status: 500 } : undefined);
  const jobs = await send(...orders(3));
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'pending 1 500', 'succeeded 1']);
  await reprise.advance('3d');
  await reprise.dlq.replay((await jobs())[1].id);
  await reprise.drain();
  expect(summaries(await jobs())[1]).toBe('pending 2 EVENT_TOO_OLD');
});
