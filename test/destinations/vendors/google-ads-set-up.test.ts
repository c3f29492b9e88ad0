import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readSettings } from '../../../src/server/settings.ts';
import { tempFolder } from '../../support/temp-folder.ts';
import { rpcError } from '../../support/vendors/google-account.ts';
import { adsError } from '../../support/vendors/google-click-upload.ts';
import { openGoogleAds, order, orders, summaries } from './vendor-queue.ts';

const CONTACT = { email: 'jo@shop.example', phone: '+1 650 555 1212' };
const TERMS = 'DESTINATION_ACCOUNT_ENHANCED_CONVERSIONS_TERMS_NOT_SIGNED';

describe.each([
  ['dataManager', TERMS],
  ['dataManager', 'DESTINATION_ACCOUNT_NOT_ENABLED_ENHANCED_CONVERSIONS_FOR_LEADS'],
  ['uploadClickConversions', 'CUSTOMER_NOT_ACCEPTED_CUSTOMER_DATA_TERMS'],
  ['uploadClickConversions', 'CUSTOMER_NOT_ENABLED_ENHANCED_CONVERSIONS_FOR_LEADS'],
] as const)('%s with %s', (api, reason) => {
  it('holds the queue, names the fix, and uses no attempt', async () => {
    const { reprise, google, account, send, breaker } = await openGoogleAds({ api });
    account.userDataReason = reason;
    const jobs = await send(order(0, CONTACT), order(1), order(2, CONTACT));
    await reprise.advance('10m');
    const [first, , last] = summaries(await jobs());
    expect([first, last]).toEqual(['queued 0', 'queued 0']);
    expect(await breaker()).toMatchObject({ state: 'open', reason: expect.stringContaining('sendEmailAndPhone') });
    expect(google.calls.length).toBeLessThan(30);
    account.userDataReason = undefined;
    await reprise.advance('1h');
    expect(summaries(await jobs())).toEqual(Array(3).fill('succeeded 1'));
  });

  it('delivers the click alone with sendEmailAndPhone: false, whatever a mapping adds', async () => {
    const { reprise, account, send } = await openGoogleAds({
      api,
      sendEmailAndPhone: false,
      map: (mapped) => ({ ...mapped, email: CONTACT.email }),
    });
    account.userDataReason = reason;
    const jobs = await send(order(1, CONTACT));
    await reprise.advance('30m');
    expect(summaries(await jobs())).toEqual(['succeeded 1']);
  });
});

it('takes sendEmailAndPhone in reprise.yaml', () => {
  const config = join(tempFolder(), 'reprise.yaml');
  const given = 'customerId: 1, conversionActionId: 2, clientId: a, clientSecret: b, refreshToken: c';
  writeFileSync(config, `queues:\n  ads:\n    googleAds: { ${given}, sendEmailAndPhone: false }\n`);
  expect(readSettings({ config }, {}).queues.get('ads')).toMatchObject({ googleAds: { sendEmailAndPhone: false } });
});

describe.each(['dataManager', 'uploadClickConversions'] as const)('%s', (api) => {
  it('holds the queue when the only action in conversionActions is missing', async () => {
    const conversionActions = { 'Order Completed': '1' };
    const { reprise, account, send, breaker } = await openGoogleAds({
      api,
      conversionActionId: undefined,
      conversionActions,
    });
    const jobs = await send(...orders(3));
    expect([summaries(await jobs()), (await breaker())?.state]).toEqual([Array(3).fill('queued 0'), 'open']);
    account.actions.add('1');
    await reprise.advance('1h');
    expect(summaries(await jobs())).toEqual(Array(3).fill('succeeded 1'));
  });

  it('holds the queue when an action that has worked is removed', async () => {
    const { reprise, account, send, breaker } = await openGoogleAds({ api });
    await send(order(0));
    await reprise.advance('30m');
    account.actions.clear();
    const jobs = await send(order(1), order(2));
    await reprise.advance('10m');
    expect([summaries(await jobs()), (await breaker())?.state]).toEqual([['queued 0', 'queued 0'], 'open']);
  });

  it('retries the conversions of a new action until it takes them', async () => {
    const { reprise, google, account, send } = await openGoogleAds({ api });
    account.newActions.add(google.options.conversionActionId);
    const jobs = await send(...orders(3));
    expect(await jobs()).toMatchObject(Array(3).fill({ status: 'retrying', attempts: 1 }));
    expect(google.calls).toHaveLength(2);
    await reprise.advance('6h');
    const [{ hint }] = (await reprise.dlq.causes()).items;
    expect(hint).toMatch(/new conversion action\. This wait is normal/);
    account.newActions.clear();
    await reprise.advance('1h');
    expect(await jobs()).toMatchObject(Array(3).fill({ status: 'resolved' }));
  });

  it('calls the wait for a click normal, until the retries have ended', async () => {
    const { reprise, account, send } = await openGoogleAds({ api }, { retry: { ttl: '8h' } });
    const reason = api === 'dataManager' ? 'TOO_RECENT_CLICK' : 'TOO_RECENT_EVENT';
    const hints = async () => (await reprise.dlq.causes()).items.map(({ hint }) => hint);
    account.reasons.set('click-0', reason).set('click-1', reason);
    await send(...orders(2));
    await reprise.advance('6h');
    expect(await hints()).toEqual([expect.stringMatching(/new click\. This wait is normal/)]);
    account.reasons.delete('click-0');
    await reprise.advance('90m');
    expect(await hints()).toEqual([expect.stringMatching(/This wait is normal/)]);
    await reprise.advance('3h');
    expect(await hints()).toEqual([expect.stringMatching(/the retries ended first for 1 of these/)]);
  });

  it('retries after a reason that it does not know', async () => {
    const { reprise, account, send } = await openGoogleAds({ api }, { retry: { every: '1d' } });
    account.reasons.set('click-1', 'ADDED_NEXT_YEAR');
    const jobs = await send(...orders(2));
    await reprise.advance('30m');
    expect(summaries(await jobs())).toEqual(['succeeded 1', 'retrying 1 ADDED_NEXT_YEAR']);
  });
});

describe('the Data Manager', () => {
  it.each(['DESTINATION_TOO_RECENTLY_CREATED', TERMS])('retries when the status says %s', async (reason) => {
    const { reprise, account, send } = await openGoogleAds();
    account.reasons.set('click-1', reason);
    const jobs = await send(order(1));
    await reprise.advance('30m');
    expect(summaries(await jobs())).toEqual([`retrying 1 ${reason}`]);
    account.reasons.clear();
    await reprise.advance('1h');
    expect(await jobs()).toMatchObject([{ status: 'resolved' }]);
  });

  const TOO_NEW = 'CONVERSION_ACTION_TOO_RECENTLY_CREATED';
  const on = (field: string, reason: string) => ({ fieldViolations: [{ field, reason }] });

  it.each([
    ['INVALID_ARGUMENT', on('destinations[0].product_destination_id', TOO_NEW), `retrying 1 ${TOO_NEW}`],
    ['FAILED_PRECONDITION', { reason: TOO_NEW }, `retrying 1 ${TOO_NEW}`],
    ['FAILED_PRECONDITION', {}, 'queued 0'],
    ['INVALID_ARGUMENT', { reason: TERMS }, 'queued 0'],
    ['INVALID_ARGUMENT', { reason: 'INTERNAL_ERROR' }, 'retrying 1 503'],
    ['INVALID_ARGUMENT', on('destinations[0].login_account.account_id', 'INVALID_NUMBER_FORMAT'), 'queued 0'],
    ['INVALID_ARGUMENT', on('events.events[0].destination_references', 'INVALID_CONVERSION_ACTION_TYPE'), 'queued 0'],
  ])('takes %s with %j as the outcome of the whole request', async (status, detail, outcome) => {
    const { google, send } = await openGoogleAds();
    google.override = ({ path }) => (path === '/token' ? undefined : rpcError(400, status, 'Refused.', [detail]));
    expect(summaries(await (await send(...orders(2)))())).toEqual([outcome, outcome]);
    expect(google.callsTo('ingest')).toHaveLength(1);
  });

  it.each([
    ['destination_references', 'INVALID_AD_IDENTIFIER_FOR_ACCOUNT'],
    ['ad_identifiers.gclid', 'NOT_FOUND'],
  ])('does not hold the queue for a click that it refuses on %s with %s', async (field, reason) => {
    const { google, send } = await openGoogleAds();
    const refused = rpcError(400, 'INVALID_ARGUMENT', 'Refused.', [on(`events.events[0].${field}`, reason)]);
    google.override = ({ body }) => (body.includes('click-0') ? refused : undefined);
    expect(summaries(await (await send(order(0)))())).toEqual([`pending 1 ${reason}`]);
  });

  it('holds the queue after two requests when Google lists a missing action against one event only', async () => {
    const { google, account, send } = await openGoogleAds({ conversionActionId: '1' });
    account.listsOneViolation = true;
    expect(summaries(await (await send(...orders(30)))())).toEqual(Array(30).fill('queued 0'));
    expect(google.callsTo('ingest')).toHaveLength(2);
  });

  it('does not hold the queue for NOT_FOUND while Google takes the other events of the request', async () => {
    const { reprise, account, send, breaker } = await openGoogleAds();
    account.unknownClicks.add('click-1');
    const jobs = await send(...orders(3));
    await reprise.advance('45m');
    expect(summaries(await jobs())).toEqual(['succeeded 1', 'retrying 2 NOT_FOUND', 'succeeded 1']);
    expect(await breaker()).toMatchObject({ state: 'closed' });
  });

  it('ends the hold that a lone unknown click has caused once another event gets through', async () => {
    const { reprise, account, send, breaker } = await openGoogleAds();
    account.unknownClicks.add('click-0');
    const unknown = await send(order(0));
    expect(await breaker()).toMatchObject({ state: 'open' });
    const known = await send(order(1));
    await reprise.advance('2h');
    expect([...(await unknown()), ...(await known())]).toMatchObject([{ status: 'retrying' }, { status: 'succeeded' }]);
    expect(await breaker()).toMatchObject({ state: 'closed' });
  });
});

it.each([
  [400, { requestError: 'INVALID_CUSTOMER_ID' }],
  [400, { mutateError: 'EU_POLITICAL_ADVERTISING_DECLARATION_REQUIRED' }],
  [400, { conversionUploadError: 'CUSTOMER_NOT_ACCEPTED_CUSTOMER_DATA_TERMS' }],
  [429, { quotaError: 'ACCESS_PROHIBITED' }],
])('holds the queue when the click upload answers %i with %o', async (status, errorCode) => {
  const { google, send } = await openGoogleAds({ api: 'uploadClickConversions' });
  google.override = ({ path }) => (path === '/token' ? undefined : adsError(status, errorCode));
  expect(summaries(await (await send(...orders(2)))())).toEqual(['queued 0', 'queued 0']);
  expect(google.calls).toHaveLength(2);
});
