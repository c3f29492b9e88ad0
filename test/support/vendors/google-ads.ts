import type { GoogleAdsOptions } from '../../../src/index.ts';
import { GoogleAccount, rpcError } from './google-account.ts';
import { answerUpload } from './google-click-upload.ts';
import { answerIngest, answerStatus } from './google-data-manager.ts';
import { type Call, type Reply, startStandIn } from './stand-in.ts';

/**
 * Google's token service, Data Manager API and `uploadClickConversions`. Give `options` to a queue's `googleAds`, and
 * steer it through `account`: `account.reasons.set(gclid, 'TOO_RECENT_CLICK')` refuses a click until it is deleted.
 */
export async function startGoogleAds(now: () => number = Date.now) {
  const account = new GoogleAccount(now);
  const standIn = await startStandIn((call) => route(account, call));
  const options = {
    customerId: account.customerId,
    conversionActionId: '555000111',
    ...account.credentials,
    baseUrl: standIn.url,
    tokenUrl: `${standIn.url}/token`,
  } satisfies GoogleAdsOptions;
  return Object.assign(standIn, { account, options });
}

function route(account: GoogleAccount, call: Call): Reply {
  const route = `${call.method} ${call.url.pathname}`;
  if (route === 'POST /token') return grant(account, call);
  const expiresAt = account.accessTokens.get(call.headers.authorization?.replace(/^Bearer /, '') ?? '') ?? 0;
  if (expiresAt <= account.now()) return rpcError(401, 'UNAUTHENTICATED', 'Invalid authentication credentials.');
  if (route === 'POST /v1/events:ingest') return answerIngest(account, call);
  if (route === 'GET /v1/requestStatus:retrieve') return answerStatus(account, call);
  const [, customerId] = /^POST \/v2[3-6]\/customers\/(\d+):uploadClickConversions$/.exec(route) ?? [];
  return customerId ? answerUpload(account, customerId, call) : { status: 404, body: '<h1>Not Found</h1>' };
}

function grant(account: GoogleAccount, { headers, body }: Call): Reply {
  const form = new URLSearchParams(body.toString());
  const { clientId, clientSecret, refreshToken } = account.credentials;
  const isForm = headers['content-type']?.startsWith('application/x-www-form-urlencoded');
  if (!isForm || form.get('grant_type') !== 'refresh_token')
    return { status: 400, body: { error: 'unsupported_grant_type' } };
  if (form.get('client_id') !== clientId || form.get('client_secret') !== clientSecret)
    return { status: 401, body: { error: 'invalid_client', error_description: 'Unauthorized' } };
  if (form.get('refresh_token') !== refreshToken || account.revoked)
    return { status: 400, body: { error: 'invalid_grant', error_description: 'Token has been expired or revoked.' } };
  const token = `ya29.stand-in/access-${crypto.randomUUID()}`;
  account.accessTokens.set(token, account.now() + 3_599_000);
  return { status: 200, body: { access_token: token, expires_in: 3599, token_type: 'Bearer' } };
}
