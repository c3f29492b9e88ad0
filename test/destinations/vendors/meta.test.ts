import { expect, it } from 'vitest';
import { RawJson } from '../../../src/index.ts';
import { HOUR, range, START } from '../../conformance/instance.ts';
import { startReceiver } from '../../support/receiver.ts';
import { graphError } from '../../support/vendors/meta.ts';
import { ago, openMeta, order, orders, sha256, summaries } from './vendor-queue.ts';

const DAY = 24 * HOUR;

it('sends the documented request, normalised and hashed', async () => {
  const { meta, send } = await openMeta({ testEventCode: 'TEST1' });
  const traits = {
    email: ' John_Smith@gmail.com',
    phone: '+1 (650) 555-1212',
    firstName: 'Valéry',
    last_name: "O'Neil",
    birthday: '1997-02-16T00:00:00Z',
    gender: 'Female',
    address: { city: 'New York', state: 'NY', postalCode: '10001-1234', country: 'US' },
  };
  const url = 'https://shop.example/thanks?fbclid=AbC';
  const context = { traits, ip: '203.0.113.7', userAgent: 'Browser/1.0', page: { url } };
  const products = [{ product_id: 7, price: '24.95', quantity: 2 }];
  await send(order(1, { products, fbp: 'fb.1.2.3', currency: 'eur' }, { userId: 'u-1', context }));
  const plain = { fn: 'valéry', ln: 'oneil', db: '19970216', ge: 'f', ct: 'newyork', st: 'ny', zp: '10001' };
  expect(meta.calls[0].path).toBe(`/v26.0/${meta.options.pixelId}/events`);
  expect(meta.calls[0].json).toEqual({
    access_token: meta.options.accessToken,
    test_event_code: 'TEST1',
    data: [
      {
        event_name: 'Purchase',
        event_time: START / 1000,
        event_id: 'message-1',
        action_source: 'website',
        event_source_url: url,
        user_data: {
          // Meta's own test vectors.
          em: ['62a14e44f765419d10fea99367361a727c12365e2520f32218d505ed9aa0f62f'],
          ph: ['e323ec626319ca94ee8bff2e4c87cf613be6ea19919ed1364124e16807ab3176'],
          ...Object.fromEntries(Object.entries(plain).map(([key, value]) => [key, [sha256(value)]])),
          country: [sha256('us')],
          external_id: [sha256('u-1')],
          client_ip_address: '203.0.113.7',
          client_user_agent: 'Browser/1.0',
          fbc: `fb.1.${START}.AbC`,
          fbp: 'fb.1.2.3',
        },
        custom_data: {
          value: 49.9,
          currency: 'EUR',
          order_id: 'order-1',
          content_type: 'product',
          contents: [{ id: '7', quantity: 2, item_price: 24.95 }],
        },
      },
    ],
  });
});

it.each([
  ['email', 'Jo.Smith+ads@gmail.com', { em: [sha256('jo.smith+ads@gmail.com')] }],
  ['email', sha256('jo@shop.example').toUpperCase(), { em: [sha256('jo@shop.example')] }],
  ['email', 'none', {}],
  ['phone', '0044 (0)20 7946 0000', { ph: [sha256('442079460000')] }],
  ['phone', 'n/a', {}],
])('hashes the %s %s once, or leaves it out', async (name, value, expected) => {
  const { pixel, send } = await openMeta();
  await send(order(1, { [name]: value }, { context: {} }));
  expect(pixel.events[0].user_data).toEqual({ ...expected, external_id: [sha256('visitor-1')] });
});

it('renames events, and calls an event a website event only if it can be one', async () => {
  const { pixel, send } = await openMeta({ eventNames: { 'Order Completed': 'Subscribe' } });
  await send(order(1), order(2, {}, { event: 'Quiz Done', context: {} }), order(3, {}, { type: 'page' }));
  expect(pixel.events.map((event) => `${event.event_name} ${event.action_source}`)).toEqual([
    'Subscribe website',
    'Quiz Done other',
    'PageView website',
  ]);
});

it('hashes what a mapping in code adds', async () => {
  const { pixel, send } = await openMeta({
    map: (mapped, { properties }) => ({ ...mapped, user_data: { ...mapped.user_data, em: String(properties?.buyer) } }),
  });
  await send(order(1, { buyer: 'Jo@shop.example' }));
  expect(pixel.events).toMatchObject([{ user_data: { em: [sha256('jo@shop.example')] } }]);
});

it('opts out of optimisation for one refusal, and sends nothing for the other', async () => {
  const { pixel, send } = await openMeta({ consentCategory: 'Marketing' });
  const consents = [{ adPersonalization: 'denied' }, { categoryPreferences: { Marketing: false } }, {}];
  const jobs = await send(...consents.map((consent, number) => order(number, {}, { context: { consent } })));
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'pending 1 DENIED_CONSENT', 'succeeded 1']);
  expect(pixel.events.map(({ opt_out }) => opt_out)).toEqual([true, undefined]);
});

it('refuses what would spoil a request before sending it', async () => {
  const { meta, send } = await openMeta();
  const jobs = await send(
    order(0, {}, { timestamp: ago(7 * DAY) }),
    order(1, { total: undefined }),
    order(2, { action_source: 'website' }, { context: {} }),
    order(3, {}, { context: {}, anonymousId: undefined }),
    order(4, { action_source: 'physical_store' }, { timestamp: ago(61 * DAY) }),
    order(5, {}, { timestamp: ago(7 * DAY - HOUR) }),
  );
  expect((await jobs()).map(({ status, error }) => error ?? status)).toEqual([
    'Meta takes no event that is more than 7 days old',
    'Meta cannot take this event: a Purchase needs a value and a currency',
    'Meta cannot take this event: a website event needs context.page.url and context.userAgent',
    'Meta cannot take this event: user_data: has nothing to match a person by, such as an id or an email',
    'succeeded',
    'succeeded',
  ]);
  expect(meta.calls).toHaveLength(1);
});

it('finds the one event that spoils 500 within a batch, and delivers the others once', async () => {
  const { meta, pixel, reprise, queue } = await openMeta();
  pixel.refused.add('message-321');
  await queue.addMany(orders(500));
  await reprise.drain();
  expect(await reprise.dlq.search({ status: 'all' })).toMatchObject({
    events: [{ messageId: 'message-321', reason: 'permanent', errorDetail: '100', attempts: 1 }],
  });
  expect([pixel.events.length, new Set(pixel.events.map(({ event_id }) => event_id)).size]).toEqual([499, 499]);
  expect(meta.calls.length).toBeLessThan(20);
});

it('goes on in later batches when many are bad, with no attempt used for waiting', async () => {
  const { meta, pixel, reprise, send } = await openMeta();
  for (const number of range(20)) pixel.refused.add(`message-${2 * number}`);
  const jobs = await send(...orders(40));
  expect(meta.calls).toHaveLength(20);
  await reprise.advance('2m');
  expect(summaries(await jobs())).toEqual(range(40).map((number) => (number % 2 ? 'succeeded 1' : 'pending 1 100')));
  expect(pixel.events).toHaveLength(20);
});

it('takes up its search where it left off when Meta is so slow that a batch makes one call', async () => {
  const { meta, pixel, reprise, send } = await openMeta();
  pixel.refused.add('message-0');
  meta.override = () => void reprise.clock.skip('11s');
  const jobs = await send(...orders(8));
  await reprise.advance('5m');
  expect(summaries(await jobs())).toEqual(['pending 1 100', ...Array(7).fill('succeeded 1')]);
  expect(meta.calls).toHaveLength(7);
});

it('stops halving when it is throttled, and keeps what it has delivered', async () => {
  const { meta, pixel, send } = await openMeta();
  pixel.refused.add('message-5');
  meta.override = () => (meta.calls.length > 3 ? graphError(80004) : undefined);
  const jobs = await send(...orders(8));
  expect(summaries(await jobs())).toEqual([...Array(4).fill('succeeded 1'), ...Array(4).fill('retrying 1 429')]);
  expect(meta.calls).toHaveLength(4);
});

it.each([
  [graphError(4), '429'],
  [graphError(17, {}, 403), '429'],
  [graphError(2, {}, 500), '503'],
  [graphError(368), '503'],
  [graphError(100, { is_transient: true }), '503'],
])('retries without halving, and opens the breaker, when Meta is unwell (%#)', async (reply, code) => {
  const { meta, send, breaker } = await openMeta();
  meta.override = () => reply;
  expect(summaries(await (await send(...orders(10)))())).toEqual(Array(10).fill(`retrying 1 ${code}`));
  expect([meta.calls.length, (await breaker())?.state]).toEqual([1, 'open']);
});

it('does not take a 200 that counts fewer events for a success', async () => {
  const { meta, send } = await openMeta();
  meta.override = () => ({ status: 200, body: { events_received: 0 } });
  expect(summaries(await (await send(order(1)))())).toEqual(['retrying 1 UNEXPECTED_REPLY']);
});

it.each([{ accessToken: 'a-revoked-token' }, { pixelId: '1' }, { apiVersion: 'v1.0' }])(
  'holds the queue with %o',
  async (wrong) => {
    const { meta, send, breaker } = await openMeta(wrong);
    expect(summaries(await (await send(...orders(2)))())).toEqual(['queued 0', 'queued 0']);
    expect([meta.calls.length, (await breaker())?.state]).toEqual([1, 'open']);
  },
);

it('alerts a channel to a revoked token at the first event, and does not quote it', async () => {
  const { reprise, meta, pixel, send } = await openMeta();
  const channel = await startReceiver();
  reprise.channel('ops', { webhook: { url: channel.url } });
  pixel.accessToken = 'its-successor';
  await send(order(1));
  await reprise.advance('5m');
  const messages = channel.requests.map(({ body }) => String(body));
  expect(messages).toEqual([expect.stringMatching(/breaker_opened.*error 190.*Check accessToken/)]);
  expect(messages[0]).not.toContain(meta.options.accessToken);
});

it('finds a refusal under the category in any case', async () => {
  const { meta, send } = await openMeta();
  const preferences = [{ advertising: false }, { Advertising: true, ADVERTISING: false }];
  const jobs = await send(
    ...preferences.map((categoryPreferences) => order(1, {}, { context: { consent: { categoryPreferences } } })),
  );
  expect([summaries(await jobs()), meta.calls]).toEqual([Array(2).fill('pending 1 DENIED_CONSENT'), []]);
});

it('sends no plain address that a mapping has put under a name that Meta does not have', async () => {
  const { meta, send } = await openMeta({
    map: (mapped) => ({ ...mapped, user_data: { ...mapped.user_data, email: 'jo@shop.example' } }),
  });
  expect(await (await send(order(1)))()).toMatchObject([
    { error: expect.stringContaining('user_data.email: is not one') },
  ]);
  expect(meta.calls).toEqual([]);
});

it('takes ids that are numbers, and every plain field that Meta documents', async () => {
  const ids = {
    lead_id: 1234567890123456,
    fb_login_id: 7,
    page_id: 8,
    page_scoped_user_id: 9,
    ig_account_id: 10,
    ig_sid: 11,
  };
  const accounts = {
    whatsapp_business_account_id: 102290129340398,
    instagram_business_account_id: '17841405822304914',
  };
  const plain = { ...ids, ...accounts, subscription_id: 's', anon_id: 'a', madid: 'm', ctwa_clid: 'c' };
  const user_data = { ...plain, external_id: 42, zp: [94025], em: null as never };
  const { pixel, send } = await openMeta({
    map: (mapped) => ({ ...mapped, action_source: 'business_messaging', messaging_channel: 'whatsapp', user_data }),
  });
  await send(order(1));
  expect(pixel.events[0].user_data).toEqual({ ...plain, external_id: [sha256('42')], zp: [sha256('94025')] });
});

it('sends every digit of an id that is too long for a number, or refuses it', async () => {
  const { pixel, send } = await openMeta({
    map: (mapped, { properties }) => ({
      ...mapped,
      user_data: { ...mapped.user_data, lead_id: properties?.lead as number },
    }),
  });
  const withLead = (json: string) => new RawJson(JSON.stringify(order(1, { lead: 0 })).replace('"lead":0', json));
  const jobs = await send(
    withLead('"lead":12345678901234567'),
    withLead('"lead":12345678901234567,"other":12345678901234569'),
  );
  expect(pixel.events.map(({ user_data }) => user_data)).toMatchObject([{ lead_id: '12345678901234567' }]);
  expect((await jobs())[1].error).toMatch(/user_data.lead_id: .*Give a long id as text/);
});

it('hashes the first five digits of a ZIP+4 code, however it is written', async () => {
  const { pixel, send } = await openMeta();
  await send(...['100011234', '10001 1234'].map((zip) => order(1, {}, { traits: { address: { zip } } })));
  expect(pixel.events).toMatchObject(Array(2).fill({ user_data: { zp: [sha256('10001')] } }));
});
