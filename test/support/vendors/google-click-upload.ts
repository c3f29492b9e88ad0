import { z } from 'zod';
import { type GoogleAccount, rpcError } from './google-account.ts';
import { type Call, type Reply, sha256Hex } from './stand-in.ts';

const identifier = z.union([
  z.strictObject({ hashedEmail: sha256Hex }),
  z.strictObject({ hashedPhoneNumber: sha256Hex }),
]);

const conversion = z.strictObject({
  gclid: z.string().optional(),
  gbraid: z.string().optional(),
  wbraid: z.string().optional(),
  conversionAction: z.string().regex(/^customers\/\d+\/conversionActions\/\d+$/),
  conversionDateTime: z.string().regex(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[+-]\d\d:\d\d$/),
  conversionValue: z.number().optional(),
  currencyCode: z.string().length(3).optional(),
  orderId: z.string().optional(),
  userIdentifiers: z.array(identifier).max(5).optional(),
  consent: z.strictObject({ adUserData: z.enum(['GRANTED', 'DENIED']) }).optional(),
});

const request = z.strictObject({ partialFailure: z.literal(true), conversions: z.array(conversion).min(1).max(2000) });

function failureOf(errors: object[]) {
  return [{ '@type': 'type.googleapis.com/google.ads.googleads.v26.errors.GoogleAdsFailure', errors }];
}

/** The refusal of a whole request. */
export function adsError(status: number, errorCode: Record<string, string>, more: object = {}): Reply {
  return rpcError(status, 'FAILED', 'The request failed.', failureOf([{ errorCode, message: 'Refused.', ...more }]));
}

export function answerUpload(account: GoogleAccount, customerId: string, { json, headers }: Call): Reply {
  if (headers['developer-token'] === '') return adsError(401, { authenticationError: 'DEVELOPER_TOKEN_INVALID' });
  if (customerId !== account.customerId) return adsError(403, { authorizationError: 'USER_PERMISSION_DENIED' });
  const { data } = request.safeParse(json);
  if (!data) return adsError(400, { requestError: 'INVALID_ARGUMENT' });
  const orders = new Map<string, number>();
  const orderOf = (row: z.infer<typeof conversion>) => `${row.conversionAction}/${row.orderId}`;
  for (const row of data.conversions) orders.set(orderOf(row), (orders.get(orderOf(row)) ?? 0) + 1);

  function reasonOf(row: z.infer<typeof conversion>) {
    const action = row.conversionAction.split('/')[3] ?? '';
    const click = row.gclid ?? row.gbraid ?? row.wbraid ?? '';
    if (!account.actions.has(action)) return 'NO_CONVERSION_ACTION_FOUND';
    if (account.newActions.has(action)) return 'TOO_RECENT_CONVERSION_ACTION';
    if (row.userIdentifiers && account.userDataReason) return account.userDataReason;
    if (row.gbraid && row.wbraid) return 'GBRAID_WBRAID_BOTH_SET';
    if (!/^[\w-]+$/.test(click)) return 'UNPARSEABLE_GCLID';
    if (row.orderId && orders.get(orderOf(row)) !== 1) return 'DUPLICATE_ORDER_ID';
    return account.reasons.get(click) ?? (account.record(action, row.orderId, row) ? null : 'ORDER_ID_ALREADY_IN_USE');
  }

  const errors: object[] = [];
  const results = data.conversions.map((row, index) => {
    const reason = account.allowlisted ? reasonOf(row) : 'CUSTOMER_NOT_ALLOWLISTED_FOR_THIS_FEATURE';
    if (!reason) return { gclid: row.gclid, conversionAction: row.conversionAction };
    errors.push({
      errorCode: { [account.allowlisted ? 'conversionUploadError' : 'notAllowlistedError']: reason },
      message: 'The conversion was not recorded.',
      location: { fieldPathElements: [{ fieldName: 'conversions', index }, { fieldName: 'gclid' }] },
    });
    return {};
  });
  const partialFailureError = errors.length > 0 ? { code: 3, details: failureOf(errors) } : undefined;
  return { status: 200, body: { partialFailureError, results, jobId: '1234567890123' } };
}
