import { z } from 'zod';
import { type GoogleAccount, rpcError } from './google-account.ts';
import { type Call, type Reply, sha256Hex } from './stand-in.ts';

const id = z.string().regex(/^\d+$/);
const product = z.strictObject({ accountType: z.literal('GOOGLE_ADS'), accountId: id });
const consent = z.enum(['CONSENT_GRANTED', 'CONSENT_DENIED']).optional();
const clickId = z
  .string()
  .regex(/^[\w-]+$/)
  .optional();
const identifier = z.union([z.strictObject({ emailAddress: sha256Hex }), z.strictObject({ phoneNumber: sha256Hex })]);

const event = z
  .strictObject({
    transactionId: z.string().optional(),
    eventTimestamp: z.iso.datetime({ offset: true }),
    eventSource: z.enum(['WEB', 'APP', 'IN_STORE', 'PHONE', 'MESSAGE', 'OTHER']),
    adIdentifiers: z.strictObject({ gclid: clickId, gbraid: clickId, wbraid: clickId }).optional(),
    conversionValue: z.number().optional(),
    currency: z.string().length(3).optional(),
    consent: z.strictObject({ adUserData: consent, adPersonalization: consent }).optional(),
    userData: z.strictObject({ userIdentifiers: z.array(identifier).min(1).max(10) }).optional(),
  })
  .refine(({ adIdentifiers = {}, userData }) => userData ?? Object.keys(adIdentifiers).length > 0);

const request = z
  .strictObject({
    destinations: z.tuple([
      z.strictObject({ operatingAccount: product, loginAccount: product.optional(), productDestinationId: id }),
    ]),
    encoding: z.literal('HEX').optional(),
    events: z.array(event).min(1).max(2000),
  })
  .refine(({ encoding, events }) => encoding ?? events.every(({ userData }) => !userData));

function badRequest(fieldViolations: object[]): Reply {
  return rpcError(400, 'INVALID_ARGUMENT', 'There was a problem with the request.', [
    { '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason: 'INVALID_ARGUMENT' },
    { '@type': 'type.googleapis.com/google.rpc.BadRequest', fieldViolations },
  ]);
}

function fieldOf(path: PropertyKey[]) {
  const field = path.join('.').replace(/\.(\d+)/g, '[$1]');
  return field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`).replace(/^events\[/, 'events.events[');
}

export function answerIngest(account: GoogleAccount, { json }: Call): Reply {
  const { data, error } = request.safeParse(json);
  if (error) {
    return badRequest(
      error.issues.map(({ path, message }) => ({
        field: fieldOf(path),
        description: message,
        reason: 'INVALID_FORMAT',
      })),
    );
  }
  const [{ operatingAccount, productDestinationId: action }] = data.destinations;
  if (operatingAccount.accountId !== account.customerId)
    return rpcError(403, 'PERMISSION_DENIED', 'The caller does not have permission');
  // Faults of the action and of the account are listed against each event, and not against the destination.
  const violations = data.events.flatMap(({ adIdentifiers, userData }, index) => {
    const field = `events.events[${index}].destination_references`;
    if (!account.actions.has(action) || account.unknownClicks.has(adIdentifiers?.gclid ?? ''))
      return { field, description: 'Resource not found.', reason: 'NOT_FOUND' };
    const isNew = account.newActions.has(action);
    const reason = isNew ? 'CONVERSION_ACTION_TOO_RECENTLY_CREATED' : userData && account.userDataReason;
    return reason ? { field: `${field}[0]`, description: 'The destination cannot take the event.', reason } : [];
  });
  if (violations.length > 0) return badRequest(account.listsOneViolation ? violations.slice(0, 1) : violations);
  const reasons = data.events.map((event) => {
    if (event.consent?.adUserData === 'CONSENT_DENIED') return 'DENIED_CONSENT';
    const reason = account.reasons.get(Object.values(event.adIdentifiers ?? {})[0] ?? '');
    if (reason) return reason;
    const isNew = account.record(action, event.transactionId, event);
    return isNew || !account.reportsDuplicates ? null : 'DUPLICATE_TRANSACTION_ID';
  });
  const requestId = crypto.randomUUID();
  account.requests.set(requestId, { at: account.now(), size: data.events.length, reasons });
  return { status: 200, body: { requestId } };
}

export function answerStatus(account: GoogleAccount, { url }: Call): Reply {
  const sent = account.requests.get(url.searchParams.get('requestId') ?? '');
  if (!sent) return badRequest([{ field: 'request_id', reason: 'INVALID_REQUEST_ID' }]);
  const { at, size, reasons } = sent;
  const errorCounts = [...new Set(reasons.filter(Boolean))].map((reason) => {
    const indices = reasons.flatMap((other, index) => (other === reason ? index : []));
    return {
      recordCount: String(indices.length),
      reason: `PROCESSING_ERROR_REASON_${reason}`,
      ...(account.mostIndices > 0 && { recordIndices: indices.slice(0, account.mostIndices) }),
    };
  });
  const failed = reasons.every(Boolean) ? 'FAILED' : 'PARTIAL_SUCCESS';
  const finished = {
    requestStatus: errorCounts.length === 0 ? 'SUCCESS' : failed,
    eventsIngestionStatus: { recordCount: String(size) },
    ...(errorCounts.length > 0 && { errorInfo: { errorCounts } }),
  };
  const status = account.now() < at + account.processingMs ? { requestStatus: 'PROCESSING' } : finished;
  return { status: 200, body: { requestStatusPerDestination: [status] } };
}
