import { join } from 'node:path';
import { expect, it } from 'vitest';
import { HOUR, MINUTE, range, START } from '../conformance/instance.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { rpcError } from '../support/vendors/google-account.ts';
import { startGoogleAds } from '../support/vendors/google-ads.ts';
import type { Call, Override } from '../support/vendors/stand-in.ts';
import { newClock, openGoogleAds, openQueue, order, summaries } from './vendor-queue.ts';

const INGEST = 'events:ingest';
const STATUS = 'requestStatus:retrieve';

const only = (ending: string, reply: Override) => (call: Call) =>
  call.url.pathname.endsWith(ending) ? reply : undefined;

const statusOf = (status: object) => only(STATUS, { status: 200, body: { requestStatusPerDestination: [status] } });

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
  const clock = newClock();
  const google = await startGoogleAds(clock.now);
  const open = () => openQueue({ googleAds: google.options }, { clock, database });
  const database = join(tempFolder(), 'reprise.db');
  const first = await open();
  const { id } = await first.queue.add(order(1));
  await first.reprise.drain();
  await first.reprise.close();
  const second = await open();
  await second.reprise.advance('30m');
  expect(summaries([await second.read(id)])).toEqual(['succeeded 1']);
  expect(google.callsTo(INGEST)).toHaveLength(1);
});

it.each([false, true])('finds each outcome of a mixed request (duplicates reported: %s)', async (reportsDuplicates) => {
  const { reprise, google, account, send } = await openGoogleAds({}, { retry: { every: '1d' } });
  account.reportsDuplicates = reportsDuplicates;
  account.reasons.set('click-7', 'INVALID_GCLID').set('click-8', 'TOO_RECENT_CLICK');
  const jobs = await send(...range(100).map((number) => order(number)));
  await reprise.advance('2h');
  const failures = { 7: 'pending 1 INVALID_GCLID', 8: 'retrying 1 TOO_RECENT_CLICK' };
  expect(summaries(await jobs())).toEqual(Object.assign(Array(100).fill('succeeded 1'), failures));
  expect(account.conversions).toHaveLength(98);
  expect(google.callsTo(INGEST).length).toBeLessThan(25);
});

it('finds them too when the jobs of one request wake apart', async () => {
  const { reprise, account, queue, read } = await openGoogleAds();
  account.reasons.set('click-1', 'EVENT_TOO_OLD');
  const added = await queue.addMany([order(0), order(1), order(2)]);
  await reprise.drain();
  // A lone job whose request had one failure must not take that failure for its own.
  const [first] = added.map(({ id }) => id) as [string];
  await reprise.dlq.discard(first);
  await reprise.advance('2h');
  await reprise.dlq.replay(first);
  await reprise.advance('2h');
  expect(summaries(await Promise.all(added.map(({ id }) => read(id))))).toEqual([
    'resolved 1',
    'pending 1 EVENT_TOO_OLD',
    'succeeded 1',
  ]);
});

it('does not resend a request whose events all failed alike', async () => {
  const { reprise, google, account, send } = await openGoogleAds();
  for (const number of range(20)) account.reasons.set(`click-${number}`, 'TOO_RECENT_CLICK');
  const jobs = await send(...range(20).map((number) => order(number)));
  await reprise.advance('30m');
  expect(new Set(summaries(await jobs()))).toEqual(new Set(['retrying 1 TOO_RECENT_CLICK']));
  expect(google.callsTo(INGEST)).toHaveLength(1);
});

it.each(['TOO_RECENT_CLICK', 'CLICK_NOT_FOUND'])('retries %s after 30 minutes, until it is known', async (reason) => {
  const { reprise, account, send, breaker } = await openGoogleAds();
  account.reasons.set('click-1', reason);
  const jobs = await send(order(1));
  await reprise.advance('30m');
  expect(await jobs()).toMatchObject([{ errorDetail: reason, nextRetryAt: new Date(START + HOUR) }]);
  await reprise.advance('5h');
  account.reasons.clear();
  await reprise.advance('1h');
  expect(await jobs()).toMatchObject([{ status: 'resolved', vendor: 'google_ads' }]);
  expect(await breaker()).toMatchObject({ state: 'closed' });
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
