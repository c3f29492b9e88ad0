import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { PermanentError, type QueueOptions, RawJson } from '../../../src/index.ts';
import { readSettings } from '../../../src/server/settings.ts';
import { HOUR, MINUTE, START } from '../../conformance/instance.ts';
import { closedPort, startReceiver } from '../../support/receiver.ts';
import { tempFolder } from '../../support/temp-folder.ts';
import type { Call, Override } from '../../support/vendors/stand-in.ts';
import { ago, openGa4, openGoogleAds, openMeta, order, orders, summaries } from './vendor-queue.ts';

/** Each vendor's queue and stand-in, with the id and the time of each event that it has kept. */
const VENDORS = {
  async googleAds(given = {}, options: QueueOptions = {}) {
    const opened = await openGoogleAds({ confirmAfter: '1s', ...given }, options);
    const { google: standIn, account } = opened;
    const kept = () => account.conversions.map((one) => [one.transactionId, Date.parse(String(one.eventTimestamp))]);
    const { clientSecret, refreshToken } = standIn.options;
    return { ...opened, standIn, kept, secrets: () => [clientSecret, refreshToken, ...account.accessTokens.keys()] };
  },
  async meta(given = {}, options: QueueOptions = {}) {
    const opened = await openMeta(given, options);
    const kept = () => opened.pixel.events.map((one) => [one.event_id, one.event_time * 1000]);
    return { ...opened, standIn: opened.meta, kept, secrets: () => [opened.meta.options.accessToken] };
  },
  async ga4(given = {}, options: QueueOptions = {}) {
    const opened = await openGa4(given, options);
    const kept = () => opened.ga4.events.map((one) => [one.params.transaction_id, one.timestamp_micros / 1000]);
    return { ...opened, standIn: opened.ga4, kept, secrets: () => [opened.ga4.options.apiSecret] };
  },
};

const exceptToken = (reply: (call: Call) => Override) => (call: Call) =>
  call.path === '/token' ? undefined : reply(call);

const noOrderId = (rest: object) => order(1, { order_id: undefined }, rest);

describe.each(Object.entries(VENDORS))('%s', (_, open) => {
  it('ends an event that it cannot take with a clear error and no call', async () => {
    const { standIn, send } = await open();
    const jobs = await send(
      order(1, {}, { type: 'identify' }),
      'not an event',
      order(2, {}, { timestamp: '03/01/2026' }),
      order(3, { total: 'a lot' }),
      order(4, { currency: '€' }),
    );
    const words = [
      'of the type identify',
      'must be a JSON object',
      'not an ISO 8601',
      'must be a number',
      'three letters',
    ];
    expect(await jobs()).toMatchObject(
      words.map((part) => ({ reason: 'permanent', error: expect.stringContaining(part) })),
    );
    expect(standIn.calls).toEqual([]);
  });

  it.each([
    [{}, { revenue: 5 }, 'USD'],
    [{ defaultCurrency: 'CHF' }, { revenue: 5 }, 'CHF'],
    [{ defaultCurrency: 'CHF' }, { revenue: 5, currency: 'eur' }, 'EUR'],
    [{}, { products: [{ sku: 'S-1', price: 5 }] }, 'USD'],
    [{}, {}, undefined],
  ])('with %o, sends %j in the currency %s', async (options, amounts, currency) => {
    const { standIn, send, kept } = await open(options);
    const event = 'revenue' in amounts ? 'Order Completed' : 'Cart Viewed';
    await send(order(1, { total: undefined, currency: undefined, ...amounts }, { event }));
    expect(kept()).toHaveLength(1);
    expect(/"currency":"(\w+)"/.exec(String(standIn.calls.at(-1)?.body))?.[1]).toBe(currency);
  });

  it('reads ids in either case and at any size, and a time with no zone as UTC', async () => {
    const { send, kept } = await open();
    const snake = noOrderId({ messageId: undefined, message_id: 0, timestamp: '2026-02-28 23:00:00' });
    const ahead = noOrderId({ timestamp: ago(-HOUR) });
    await send(new RawJson(JSON.stringify(snake).replace('"message_id":0', '"message_id":9007199254740993')), ahead);
    expect(kept()).toEqual([
      ['9007199254740993', START - HOUR],
      ['message-1', START],
    ]);
  });

  it('sends the same bytes again after a lost reply, although the event has no id and no time', async () => {
    const { reprise, standIn, send, kept } = await open();
    standIn.override = exceptToken(() => 'drop');
    const jobs = await send(noOrderId({ messageId: undefined }));
    standIn.override = () => undefined;
    await reprise.advance('31m');
    const [first, second] = standIn.calls.filter(({ json }) => json).map(({ body }) => String(body));
    expect(second).toBe(first);
    expect(kept()).toEqual([[expect.any(String), START]]);
    expect(await jobs()).toMatchObject([{ status: 'resolved', attempts: 2 }]);
  });

  it('waits as long as a 429 asks, and makes no more calls in that batch', async () => {
    const { standIn, send } = await open();
    standIn.override = () => ({ status: 429, headers: { 'retry-after': '120' } });
    const retrying = { errorDetail: '429', nextRetryAt: new Date(START + 2 * MINUTE) };
    expect(await (await send(...orders(2)))()).toMatchObject([retrying, retrying]);
    expect(standIn.calls).toHaveLength(1);
  });

  it('halves a request that gets a 413, until only the event that is too large is left', async () => {
    const { reprise, standIn, send, kept } = await open();
    standIn.override = ({ body }) => (String(body).includes('order-2') ? { status: 413 } : undefined);
    const jobs = await send(...[0, 1, 2, 3].map((number) => order(number, {}, { anonymousId: 'one' })));
    await reprise.advance('1m');
    expect(summaries(await jobs())).toEqual(['succeeded 1', 'succeeded 1', 'pending 1 413', 'succeeded 1']);
    expect(kept()).toHaveLength(3);
  });

  it('opens the breaker when it cannot connect', async () => {
    const { send, breaker } = await open({ baseUrl: `http://127.0.0.1:${await closedPort()}` });
    expect(summaries(await (await send(...orders(10)))())).toEqual(Array(10).fill('retrying 1 ECONNREFUSED'));
    expect(await breaker()).toMatchObject({ state: 'open' });
  });

  it('follows no redirect, and holds the queue', async () => {
    const elsewhere = await startReceiver();
    const { standIn, send, breaker } = await open();
    standIn.override = () => ({ status: 307, headers: { location: elsewhere.url } });
    expect(summaries(await (await send(order(1)))())).toEqual(['queued 0']);
    expect([elsewhere.requests, (await breaker())?.state]).toEqual([[], 'open']);
  });

  it.each([400, 401, 500])('keeps no secret that a %i echoes', async (status) => {
    const { standIn, send, secrets } = await open({}, { breaker: false });
    standIn.override = exceptToken(({ path }) => {
      const message = `echo ${secrets().join(' ')} ${path}`;
      const body = JSON.stringify({ error: { code: 100, message } });
      return { status, body: status === 500 ? message : body.replaceAll('-', '\\u002d') };
    });
    const kept = JSON.stringify(await (await send(order(1)))());
    expect(kept).toContain('echo [redacted]');
    expect(kept).not.toMatch(/stand(-|\\+u002d)in/);
  });

  it('gives a mapping any type of event, and fails only the job for which it throws', async () => {
    const map = (mapped: object, { type }: { type: string }) => {
      if (type === 'alias') throw new PermanentError('Not for us');
      return type === 'group' ? undefined : mapped;
    };
    const { reprise, send } = await open({ map });
    const jobs = await send(order(1, {}, { type: 'alias' }), order(2, {}, { type: 'group' }), order(3));
    await reprise.advance('1s');
    expect(summaries(await jobs())).toEqual(['pending 1', 'pending 1 INVALID_EVENT', 'succeeded 1']);
  });
});

it.each([
  ['meta: { pixelId: pixel, accessToken: t }', 'must be an id of digits, in quotes'],
  ['meta: { pixelId: 1, accesToken: t }', 'Did you mean "accessToken"?'],
  ['meta: { pixelId: 1, accessToken: t, map: x }', 'in code only'],
  ['meta: { pixelId: 1, accessToken: t, baseUrl: "http://u:p@127.0.0.1" }', 'no user, password'],
  ['meta: { pixelId: 1, accessToken: t, defaultCurrency: euro }', 'three letters'],
  ['ga4: { measurementId: UA-1, apiSecret: s }', 'such as G-'],
  ['ga4: { measurementId: G-1, apiSecret: s, eventNames: { A: Two Words } }', 'letters, digits and underscores'],
  ['googleAds: { customerId: 1, clientId: a, clientSecret: b, refreshToken: c }', 'give conversionActionId'],
])('refuses %s at start-up', (options, words) => {
  const config = join(tempFolder(), 'reprise.yaml');
  writeFileSync(config, `queues:\n  events:\n    ${options}\n`);
  expect(() => readSettings({ config }, {})).toThrow(words);
});
