import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, START } from '../../conformance/instance.ts';
import { adsError } from '../../support/vendors/google-click-upload.ts';
import { openGoogleAds, order, orders, sha256, summaries } from './vendor-queue.ts';

const UPLOAD = { api: 'uploadClickConversions' } as const;

describe.each(['dataManager', 'uploadClickConversions'] as const)('%s', (api) => {
  it('keeps its access token until it is about to expire, and renews one that is revoked', async () => {
    const { reprise, google, account, send } = await openGoogleAds({ api, confirmAfter: '12h' });
    const tokenCallsAfter = async (wait: string, number: number) => {
      await reprise.advance(wait);
      await send(order(number));
      return google.callsTo('/token').length;
    };
    expect([await tokenCallsAfter('0s', 1), await tokenCallsAfter('54m', 2), await tokenCallsAfter('2m', 3)]).toEqual([
      1, 1, 2,
    ]);
    account.accessTokens.clear();
    expect(await tokenCallsAfter('0s', 4)).toBe(3);
    expect(account.conversions).toHaveLength(4);
  });

  it('holds the queue while the refresh token is revoked, and then delivers with one attempt each', async () => {
    const { reprise, account, send, breaker } = await openGoogleAds({ api });
    account.revoked = true;
    const jobs = await send(...orders(2));
    await reprise.advance('10m');
    expect(summaries(await jobs())).toEqual(['queued 0', 'queued 0']);
    expect(await breaker()).toMatchObject({ state: 'open' });
    account.revoked = false;
    await reprise.advance('1h');
    expect(summaries(await jobs())).toEqual(['succeeded 1', 'succeeded 1']);
  });

  it.each([{ clientSecret: 'another-secret' }, { customerId: '1' }, { conversionActionId: '1' }])(
    'holds the queue with %o',
    async (wrong) => {
      const { send, breaker } = await openGoogleAds({ api, ...wrong });
      expect(summaries(await (await send(order(1)))())).toEqual(['queued 0']);
      expect(await breaker()).toMatchObject({ state: 'open' });
    },
  );

  it('chooses the action by event name, and one that is wrong fails only its own events', async () => {
    const conversionActions = { Lead: '555000222', Call: '1' };
    const { reprise, account, send } = await openGoogleAds({ api, conversionActions });
    const jobs = await send(order(0, {}, { event: 'Call' }), order(1, {}, { event: 'Lead' }), order(2));
    await reprise.advance('30m');
    expect((await jobs()).map(({ status }) => status)).toEqual(['retrying', 'succeeded', 'succeeded']);
    expect([...account.recorded.keys()]).toEqual(['555000222/order-1', '555000111/order-2']);
    account.actions.add('1');
    await reprise.advance('1h');
    expect((await jobs())[0].status).toBe('resolved');
  });

  it('counts a conversion that Google has already as delivered, even twice in one batch', async () => {
    const { reprise, account, send } = await openGoogleAds({ api });
    account.reportsDuplicates = true;
    const jobs = await send(order(1), order(1), order(2));
    const later = await send(order(2));
    await reprise.advance('30m');
    expect(summaries([...(await jobs()), ...(await later())])).toEqual(Array(4).fill('succeeded 1'));
    expect(account.conversions).toHaveLength(2);
  });
});

it('refuses, with no call, an event that has no click or no action', async () => {
  const conversionActions = { 'Order Completed': '555000111' };
  const { google, send } = await openGoogleAds({ conversionActionId: undefined, conversionActions });
  const jobs = await send(order(1, { gclid: null }), order(2, {}, { event: 'constructor' }));
  expect(await jobs()).toMatchObject([
    { reason: 'permanent', error: expect.stringContaining('no gclid, gbraid or wbraid') },
    { reason: 'permanent', error: expect.stringContaining('not in conversionActions') },
  ]);
  expect(google.calls).toEqual([]);
});

it("finds a click's id in the address of the page, and sends only one", async () => {
  const { account, send } = await openGoogleAds();
  const context = { page: { url: 'https://shop.example/?wbraid=w-1&gbraid=g-1' } };
  await send(order(1, { gclid: undefined }, { context }));
  expect(account.conversions.map(({ adIdentifiers }) => adIdentifiers)).toEqual([{ gbraid: 'g-1' }]);
});

describe('uploadClickConversions', () => {
  it('sends the documented request', async () => {
    const { google, send } = await openGoogleAds({ ...UPLOAD, loginCustomerId: '987', developerToken: 'developer-1' });
    const context = { consent: { categoryPreferences: { Advertising: true } } };
    await send(order(1, { email: 'Jo.Smith+ads@shop.example' }, { context }));
    const [{ path, headers, json }] = google.callsTo('uploadClickConversions');
    expect(path).toBe('/v26/customers/1234567890:uploadClickConversions');
    expect(headers).toMatchObject({ 'login-customer-id': '987', 'developer-token': 'developer-1' });
    expect(json).toEqual({
      partialFailure: true,
      conversions: [
        {
          gclid: 'click-1',
          conversionAction: 'customers/1234567890/conversionActions/555000111',
          conversionDateTime: '2026-03-01 00:00:00+00:00',
          conversionValue: 49.9,
          currencyCode: 'EUR',
          orderId: 'order-1',
          userIdentifiers: [{ hashedEmail: sha256('jo.smith+ads@shop.example') }],
          consent: { adUserData: 'GRANTED' },
        },
      ],
    });
  });

  it("gives each row its own outcome from one request, and keeps no other row's reply", async () => {
    const { google, account, send } = await openGoogleAds(UPLOAD);
    const reasons = ['TOO_RECENT_EVENT', 'EXPIRED_EVENT', 'CLICK_CONVERSION_ALREADY_EXISTS', 'CLICK_NOT_FOUND'];
    for (const [number, reason] of reasons.entries()) account.reasons.set(`click-${number}`, reason);
    const jobs = await (await send(...orders(6)))();
    expect(summaries(jobs)).toEqual([
      'retrying 1 TOO_RECENT_EVENT',
      'pending 1 EXPIRED_EVENT',
      'succeeded 1',
      'retrying 1 CLICK_NOT_FOUND',
      'succeeded 1',
      'succeeded 1',
    ]);
    expect(google.callsTo('uploadClickConversions')).toHaveLength(1);
    expect(JSON.stringify(jobs[5])).not.toMatch(/click-4|TOO_RECENT/);
  });

  it.each([
    [{}, 145, 'expired', 73 * HOUR],
    [{ ttl: '2h' }, 5, 'expired', 3 * HOUR],
    [{ maxRetries: 2 }, 3, 'exhausted', HOUR],
  ])('with the retry options %o, tries a new click %i times', async (retry, attempts, reason, waitMs) => {
    const { reprise, account, send } = await openGoogleAds(UPLOAD, { retry });
    account.reasons.set('click-1', 'TOO_RECENT_CONVERSION_ACTION');
    const jobs = await send(order(1));
    await reprise.advance(waitMs);
    expect(await jobs()).toMatchObject([{ status: 'pending', attempts, reason }]);
  });

  it('holds the queue of a project that may not use it', async () => {
    const { account, send, breaker } = await openGoogleAds(UPLOAD);
    account.allowlisted = false;
    expect(summaries(await (await send(order(1)))())).toEqual(['queued 0']);
    expect(await breaker()).toMatchObject({ state: 'open' });
  });

  it.each([
    [
      adsError(429, { quotaError: 'RESOURCE_EXHAUSTED' }, { details: { quotaErrorDetails: { retryDelay: '60s' } } }),
      '429',
      1,
    ],
    [adsError(400, { databaseError: 'CONCURRENT_MODIFICATION' }), '503', 30],
    [{ status: 200, body: {} }, 'UNEXPECTED_REPLY', 30],
  ])('retries the whole request after a reply that blames no row (%#)', async (reply, errorDetail, minutes) => {
    const { google, send } = await openGoogleAds(UPLOAD);
    google.override = ({ path }) => (path === '/token' ? undefined : reply);
    const retrying = { status: 'retrying', errorDetail, nextRetryAt: new Date(START + minutes * MINUTE) };
    expect(await (await send(...orders(2)))()).toMatchObject([retrying, retrying]);
    expect(google.calls).toHaveLength(2);
  });

  it('halves a request that one row spoils', async () => {
    const { google, send } = await openGoogleAds(UPLOAD);
    google.override = ({ body }) =>
      body.includes('click-0') ? adsError(400, { fieldError: 'INVALID_VALUE' }) : undefined;
    expect(summaries(await (await send(...orders(3)))())).toEqual([
      'pending 1 INVALID_VALUE',
      'succeeded 1',
      'succeeded 1',
    ]);
  });
});
