import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { readRequestStatus } from '../../../src/destinations/vendors/google-ads/request-status.ts';
import { HOUR, MINUTE, range, START } from '../../conformance/instance.ts';
import { tempFolder } from '../../support/temp-folder.ts';
import { GoogleAccount, rpcError } from '../../support/vendors/google-account.ts';
import { startGoogleAds } from '../../support/vendors/google-ads.ts';
import { answerStatus } from '../../support/vendors/google-data-manager.ts';
import type { Call, Override } from '../../support/vendors/stand-in.ts';
import { newClock, openGoogleAds, openQueue, order, orders, sha256, summaries } from './vendor-queue.ts';

const INGEST = 'events:ingest';
const STATUS = 'requestStatus:retrieve';

const only = (ending: string, reply: Override) => (call: Call) =>
  call.url.pathname.endsWith(ending) ? reply : undefined;

const statusOf = (status: object) => only(STATUS, { status: 200, body: { requestStatusPerDestination: [status] } });

async function openRestartable() {
  const instance = { clock: newClock(), database: join(tempFolder(), 'reprise.db') };
  const google = await startGoogleAds(instance.clock.now);
  const { reprise, send } = await openQueue({ googleAds: google.options }, instance);
  async function restart(options = {}) {
    await reprise.close();
    return openQueue({ googleAds: google.options, ...options }, instance);
  }
  return { google, account: google.account, send, restart };
}

it('succeeds only once Google confirms, with one request, one question and one attempt', async () => {
  const { reprise, google, send } = await openGoogleAds();
  const jobs = await send(order(1), order(2));
  await reprise.advance('29m');
  expect(summaries(await jobs())).toEqual(['queued 0', 'queued 0']);
  await reprise.advance('1m');
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'succeeded 1']);
  expect(google.calls.map(({ url }) => url.pathname)).toEqual(['/token', `/v1/${INGEST}`, `/v1/${STATUS}`]);
});

it('goes on waiting after a restart, without sending again', async () => {
  const { google, send, restart } = await openRestartable();
  const [{ id }] = await (await send(order(1)))();
  const { reprise, read } = await restart();
  await reprise.advance('30m');
  expect(summaries([await read(id)])).toEqual(['succeeded 1']);
  expect(google.callsTo(INGEST)).toHaveLength(1);
});

it.each([false, true])(
  'finds each outcome of a mixed request by its counts (duplicates reported: %s)',
  async (reportsDuplicates) => {
    const { reprise, google, account, send } = await openGoogleAds({}, { retry: { every: '1d' } });
    Object.assign(account, { reportsDuplicates, mostIndices: 0 });
    account.reasons.set('click-7', 'INVALID_GCLID').set('click-8', 'TOO_RECENT_CLICK');
    const jobs = await send(...orders(100));
    await reprise.advance('2h');
    const failures = { 7: 'pending 1 INVALID_GCLID', 8: 'retrying 1 TOO_RECENT_CLICK' };
    expect(summaries(await jobs())).toEqual(Object.assign(Array(100).fill('succeeded 1'), failures));
    expect(account.conversions).toHaveLength(98);
    expect(google.callsTo(INGEST).length).toBeLessThan(25);
  },
);

it('uploads 500 events once when the status names the one that failed', async () => {
  const { reprise, google, account, queue } = await openGoogleAds();
  account.reasons.set('click-321', 'INVALID_GCLID');
  await queue.addMany(orders(500));
  await reprise.advance('30m');
  expect(await reprise.dlq.search({ status: 'all' })).toMatchObject({
    events: [{ messageId: 'message-321', reason: 'permanent', errorDetail: 'INVALID_GCLID', attempts: 1 }],
  });
  expect((await reprise.dlq.queue('events')).counts).toMatchObject({ succeeded: 499, queued: 0 });
  expect([google.callsTo(INGEST).length, google.callsTo(STATUS).length]).toEqual([1, 1]);
});

it('never gives an event the status of another, however many of the failures are named', () => {
  const reasons = fc.array(fc.constantFrom(null, null, 'INVALID_GCLID', 'TOO_RECENT_CLICK', 'DUPLICATE_GCLID'), {
    minLength: 1,
  });
  const check = (reasons: (string | null)[], mostIndices: number) => {
    const account = Object.assign(new GoogleAccount(() => 0), { mostIndices });
    account.requests.set('sent', { at: 0, size: reasons.length, reasons });
    const { body } = answerStatus(account, { url: new URL('http://127.0.0.1/?requestId=sent') } as Call);
    const statusAt = readRequestStatus(body, reasons.length);
    for (const [index, reason] of reasons.entries()) {
      const truth = reason === null || reason === 'DUPLICATE_GCLID' ? 'recorded' : { reason };
      expect(mostIndices === Infinity ? [truth] : [truth, 'mixed']).toContainEqual(statusAt?.(index));
    }
  };
  fc.assert(fc.property(reasons, fc.constantFrom(0, 1, 2, Infinity), check), { numRuns: 500 });
});

it('resends a request whose status names an event that it did not hold', async () => {
  const { reprise, google, send } = await openGoogleAds();
  const errorCounts = [{ recordCount: '1', recordIndices: [2], reason: 'PROCESSING_ERROR_REASON_INVALID_GCLID' }];
  google.override = statusOf({ requestStatus: 'PARTIAL_SUCCESS', errorInfo: { errorCounts } });
  const jobs = await send(...orders(2));
  await reprise.advance('30m');
  expect([summaries(await jobs()), google.callsTo(INGEST).length]).toEqual([['queued 0', 'queued 0'], 3]);
});

it('finds them too when the jobs of one request wake one at a time, in another process', async () => {
  const { google, account, send, restart } = await openRestartable();
  account.mostIndices = 0;
  account.reasons.set('click-1', 'EVENT_TOO_OLD');
  const ids = (await (await send(...orders(3)))()).map(({ id }) => id);
  // A lone job whose request had one failure must not take that failure for its own.
  const { reprise, read } = await restart({ rateLimit: { max: 1, per: '1m' } });
  await reprise.advance('2h');
  expect(summaries(await Promise.all(ids.map(read)))).toEqual([
    'succeeded 1',
    'pending 1 EVENT_TOO_OLD',
    'succeeded 1',
  ]);
  expect(google.callsTo(STATUS)).toHaveLength(6);
});

it('does not resend a request whose events all failed alike', async () => {
  const { reprise, google, account, send } = await openGoogleAds({}, { retry: { every: '1h' } });
  account.mostIndices = 0;
  for (const number of range(20)) account.reasons.set(`click-${number}`, 'TOO_RECENT_CLICK');
  const jobs = await send(...orders(20));
  await reprise.advance('30m');
  expect(new Set(summaries(await jobs()))).toEqual(new Set(['retrying 1 TOO_RECENT_CLICK']));
  expect(google.callsTo(INGEST)).toHaveLength(1);
});

it.each(['TOO_RECENT_CLICK', 'CLICK_NOT_FOUND'])('sends again every 30 minutes after %s', async (reason) => {
  const { reprise, account, send, breaker } = await openGoogleAds();
  account.reasons.set('click-1', reason);
  const jobs = await send(order(1));
  await reprise.advance('5h');
  expect(await jobs()).toMatchObject([{ status: 'retrying', errorDetail: reason, attempts: 10 }]);
  expect([...account.requests.values()].map(({ at }) => at)).toEqual(
    range(11).map((turn) => START + turn * 30 * MINUTE),
  );
  account.reasons.clear();
  await reprise.advance('1h');
  expect(await jobs()).toMatchObject([{ status: 'resolved', vendor: 'google_ads' }]);
  expect(await breaker()).toMatchObject({ state: 'closed' });
});

it.each([
  [{ every: '2h' }, 2 * HOUR],
  [{ delays: ['2h'] }, 2.5 * HOUR],
])('with the retry options %o, sends a new click again after %i ms', async (retry, afterMs) => {
  const { reprise, account, send } = await openGoogleAds({}, { retry });
  account.reasons.set('click-1', 'TOO_RECENT_CLICK');
  const jobs = await send(order(1));
  await reprise.advance('30m');
  expect(await jobs()).toMatchObject([{ nextRetryAt: new Date(START + afterMs) }]);
});

it.each([
  [{}, [3, 3]],
  [{ gatherFor: '0s' }, [1, 1, 1, 1, 1, 1]],
])('with %o, sends a trickle in requests of %j, with no attempt used for waiting', async (options, sizes) => {
  const { reprise, account, send } = await openGoogleAds(options);
  const readers = [];
  for (const event of orders(6)) {
    await reprise.advance('9s');
    readers.push(await send(event));
  }
  await reprise.advance('31m');
  expect([...account.requests.values()].map(({ size }) => size)).toEqual(sizes);
  expect(summaries((await Promise.all(readers.map((read) => read()))).flat())).toEqual(Array(6).fill('succeeded 1'));
});

it('does not take the duplicates within a refused request for recorded', async () => {
  const { reprise, google, account, send } = await openGoogleAds();
  const fieldViolations = range(2).map((row) => ({
    field: `events.events[${row}]`,
    reason: 'DUPLICATE_TRANSACTION_ID',
  }));
  const refused = rpcError(400, 'INVALID_ARGUMENT', 'Twice.', [{ fieldViolations }]);
  google.override = ({ body }) => (/order-1.*order-1/.test(String(body)) ? refused : undefined);
  const jobs = await send(order(1), order(1));
  await reprise.advance('30m');
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'succeeded 1']);
  expect(account.conversions).toHaveLength(1);
});

it('gives up on a click at the TTL of 72 hours', async () => {
  const { reprise, account, send } = await openGoogleAds();
  account.reasons.set('click-1', 'TOO_RECENT_CLICK');
  const jobs = await send(order(1));
  await reprise.advance('72h');
  expect(await jobs()).toMatchObject([{ status: 'retrying' }]);
  await reprise.advance('2h');
  expect(await jobs()).toMatchObject([{ status: 'pending', reason: 'expired', errorDetail: 'TOO_RECENT_CLICK' }]);
});

it.each<[string, Override]>([
  ['a 503', rpcError(503, 'UNAVAILABLE', 'Try later.')],
  ['a 429', rpcError(429, 'RESOURCE_EXHAUSTED', 'Too many.')],
  ['a dropped connection', 'drop'],
  ['a page of HTML', { status: 200, body: '<html>' }],
])('asks again after %s from the status call, with no attempt used', async (_, reply) => {
  const { reprise, google, send } = await openGoogleAds();
  google.override = only(STATUS, reply);
  const jobs = await send(order(1));
  await reprise.advance('2h');
  google.override = () => undefined;
  await reprise.advance('1h');
  expect(summaries(await jobs())).toEqual(['succeeded 1']);
  expect(google.callsTo(INGEST)).toHaveLength(1);
});

it('uses no attempt when the resending of a mixed request fails', async () => {
  const { reprise, google, account, send } = await openGoogleAds();
  account.mostIndices = 0;
  account.reasons.set('click-1', 'INVALID_GCLID');
  const jobs = await send(order(0), order(1));
  google.override = only(INGEST, rpcError(503, 'UNAVAILABLE', 'Try later.'));
  await reprise.advance('1h');
  google.override = () => undefined;
  await reprise.advance('2h');
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'pending 1 INVALID_GCLID']);
});

it('asks less and less often, and fails the attempt after a day without an answer', async () => {
  const { reprise, google, account, send } = await openGoogleAds({}, { retry: { maxRetries: 0 } });
  account.processingMs = Infinity;
  const jobs = await send(order(1));
  await reprise.advance(24 * HOUR - MINUTE);
  expect(summaries(await jobs())).toEqual(['queued 0']);
  await reprise.advance('1h');
  expect(summaries(await jobs())).toEqual(['pending 1 UNCONFIRMED']);
  expect(google.callsTo(STATUS).length).toBeLessThan(32);
});

it('sends again when Google has forgotten the request', async () => {
  const { reprise, account, send } = await openGoogleAds();
  const jobs = await send(order(1));
  account.requests.clear();
  await reprise.advance('90m');
  expect(summaries(await jobs())).toEqual(['resolved 2 UNCONFIRMED']);
  expect(account.conversions).toHaveLength(1);
});

it.each(['FAILED', 'PARTIAL_SUCCESS'])('never takes %s without counts for a success', async (requestStatus) => {
  const { reprise, google, send } = await openGoogleAds({}, { retry: { maxRetries: 0 } });
  google.override = statusOf({ requestStatus });
  const jobs = await send(order(1), order(2));
  await reprise.advance('1h');
  expect(summaries(await jobs())).toEqual(['pending 1 UNSPECIFIED', 'pending 1 UNSPECIFIED']);
});

it('sends the others at once when Google names the row that spoilt a request', async () => {
  const { reprise, google, send } = await openGoogleAds();
  const jobs = await send(order(0), order(1, { gclid: 'not a click' }), order(2));
  expect(google.callsTo(INGEST)).toHaveLength(2);
  await reprise.advance('30m');
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'pending 1 INVALID_FORMAT', 'succeeded 1']);
});

it('halves a request when Google does not name the row', async () => {
  const { reprise, google, send } = await openGoogleAds();
  google.override = ({ body }) => (body.includes('click-2') ? rpcError(400, 'INVALID_ARGUMENT', 'Bad.') : undefined);
  const jobs = await send(order(0), order(1), order(2));
  await reprise.advance('30m');
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'succeeded 1', 'pending 1 INVALID_ARGUMENT']);
});

it('keeps a batch within its calls, however many requests it has to ask about', async () => {
  const { reprise, google, send } = await openGoogleAds();
  const readers = [];
  for (const event of orders(30)) readers.push(await send(event));
  await reprise.advance('30m');
  expect(google.callsTo(STATUS)).toHaveLength(20);
  await reprise.advance('10s');
  expect(summaries((await Promise.all(readers.map((read) => read()))).flat())).toEqual(Array(30).fill('succeeded 1'));
  expect(google.callsTo(INGEST)).toHaveLength(30);
});

it('resends the parts of a mixed request in a later batch without asking again', async () => {
  const { reprise, google, account, send } = await openGoogleAds();
  account.mostIndices = 0;
  account.reasons.set('click-1', 'INVALID_GCLID');
  const jobs = await send(...orders(2));
  google.override = () => void reprise.clock.skip('11s');
  await reprise.advance('2h');
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'pending 1 INVALID_GCLID']);
  expect([google.callsTo(INGEST).length, google.callsTo(STATUS).length]).toEqual([3, 3]);
});

it('gives up on a status call that hangs before the job times out, and keeps its place', async () => {
  const { reprise, google, send } = await openGoogleAds();
  const jobs = await send(order(1));
  const timers = vi.spyOn(globalThis, 'setTimeout');
  google.override = () => {
    google.override = () => undefined;
    timers.mock.calls.find(([, ms]) => ms === 25_000)?.[0]();
    return 'hang';
  };
  await reprise.advance('40m');
  expect(summaries(await jobs())).toEqual(['succeeded 1']);
  expect([google.callsTo(INGEST).length, google.callsTo(STATUS).length]).toEqual([1, 2]);
});

it('sends the documented request', async () => {
  const { google, send } = await openGoogleAds({ customerId: '123-456-7890', loginCustomerId: '9876543210' });
  const traits = { email: ' Jo.Smith+ads@GMail.com ', phone: '+1 (650) 555-1212' };
  const consent = { adUserData: 'granted', ad_personalization: false };
  await send(order(1, {}, { timestamp: '2026-02-28T10:30:00+01:00', context: { traits, consent } }));
  expect(google.callsTo(INGEST)[0].json).toEqual({
    destinations: [
      {
        operatingAccount: { accountType: 'GOOGLE_ADS', accountId: '1234567890' },
        loginAccount: { accountType: 'GOOGLE_ADS', accountId: '9876543210' },
        productDestinationId: '555000111',
      },
    ],
    encoding: 'HEX',
    events: [
      {
        transactionId: 'order-1',
        eventTimestamp: '2026-02-28T09:30:00.000Z',
        eventSource: 'WEB',
        adIdentifiers: { gclid: 'click-1' },
        conversionValue: 49.9,
        currency: 'EUR',
        consent: { adUserData: 'CONSENT_GRANTED', adPersonalization: 'CONSENT_DENIED' },
        userData: {
          userIdentifiers: [{ emailAddress: sha256('josmith@gmail.com') }, { phoneNumber: sha256('+16505551212') }],
        },
      },
    ],
  });
});

it('sends a refusal of consent apart from the others, and without the email', async () => {
  const { reprise, google, send } = await openGoogleAds();
  const context = { consent: { categoryPreferences: { Advertising: false } } };
  const jobs = await send(order(0), order(1, { email: 'jo@shop.example' }, { context }), order(2));
  await reprise.advance('30m');
  expect(summaries(await jobs())).toEqual(['succeeded 1', 'pending 1 DENIED_CONSENT', 'succeeded 1']);
  expect(google.callsTo(INGEST).map(({ body }) => body.includes('userData'))).toEqual([false, false]);
});
