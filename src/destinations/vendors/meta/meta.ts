import { z } from 'zod';
import type { Destination } from '../../../core/destinations/destination.ts';
import type { MetaEvent, MetaOptions } from '../../../core/destinations/meta-options.ts';
import { holdError, permanentError, retryableError, THROTTLED, UNAVAILABLE } from '../../faults.ts';
import type { Fetch } from '../../platform.ts';
import { faultOfStatus } from '../call-vendor.ts';
import { deliverEvents, TWO_DAYS_OF_RETRIES } from '../deliver-events.ts';
import type { EventReader } from '../event-reader.ts';
import { checkAge } from '../mapped-fields.ts';
import { type Row, settleAll, type VendorBatch } from '../vendor-batch.ts';
import { serverEventSchema, toServerEvent } from './server-event.ts';
import { withExactIds } from './user-data.ts';

const BASE_URL = 'https://graph.facebook.com';
const VERSION = 'v26.0';

// Meta's error codes. Its HTTP status is 400 for most of them, and says little.
const THROTTLING = /^(4|17|32|341|613|800\d\d)$/;
const TRANSIENT = /^(1|2|368)$/;
const SET_UP = /^(3|10|102|104|190|2\d\d|2500|2635)(\/|$)|^100\/33$/;
const INVALID_PARAMETER = 100;

const receiptSchema = z.object({ events_received: z.int() });
const errorSchema = z.object({
  error: z.object({
    code: z.int(),
    error_subcode: z.int().optional(),
    is_transient: z.boolean().optional(),
    message: z.string().optional(),
    error_user_title: z.string().optional(),
    error_user_msg: z.string().optional(),
  }),
});

/** Sends track and page events through Meta's Conversions API. */
export function metaDestination(options: MetaOptions, fetch?: Fetch): Destination {
  const { baseUrl = BASE_URL, apiVersion = VERSION, pixelId, accessToken, testEventCode } = options;
  const secrets = [accessToken];

  function check(item: MetaEvent, event: EventReader, now: number): void {
    // Meta's API has no field for refused consent, and it matches every event to a person. So the event must not be
    // sent.
    if (event.consent(options.consentCategory).adUserData === false)
      throw permanentError(
        'DENIED_CONSENT',
        'The person has refused the use of their data for advertising, so Meta gets none',
      );
    checkAge('Meta', now - item.event_time * 1000, item.action_source === 'physical_store' ? 62 : 7);
  }

  async function send(rows: readonly Row<MetaEvent>[], vendorBatch: VendorBatch): Promise<void> {
    // In the body, the token stays out of proxies' logs.
    const body = { data: rows.map(({ item }) => item), access_token: accessToken, test_event_code: testEventCode };
    const reply = await vendorBatch.call(rows, { url: `${baseUrl}/${apiVersion}/${pixelId}/events`, body, secrets });
    if (reply.ok && receiptSchema.safeParse(reply.json).data?.events_received === rows.length)
      return settleAll(rows, undefined);
    const error = errorSchema.safeParse(reply.json).data?.error;
    if (!error) throw faultOfStatus('Meta', reply);
    const code = [error.code, error.error_subcode ?? []].flat().join('/');
    const said = [error.error_user_title ?? error.message, error.error_user_msg ?? []].flat().join(': ');
    const message = `Meta answered error ${code}: ${said}`;
    if (THROTTLING.test(String(error.code))) throw retryableError(THROTTLED, message, reply.retryAfterMs);
    if (error.is_transient || TRANSIENT.test(String(error.code)))
      throw retryableError(UNAVAILABLE, message, reply.retryAfterMs);
    if (SET_UP.test(code)) throw holdError(code, `${message}. Check accessToken, pixelId and apiVersion`);
    if (error.code !== INVALID_PARAMETER) throw faultOfStatus('Meta', reply, `error ${code}: ${said}`);
    await vendorBatch.halve(rows, permanentError(code, message), (half) => send(half, vendorBatch));
  }

  const map = (event: EventReader): MetaEvent => toServerEvent(event, options);
  return {
    kind: 'meta',
    secrets,
    retry: TWO_DAYS_OF_RETRIES,
    batchSize: 500,
    deliverBatch: deliverEvents(
      {
        name: 'Meta',
        types: ['track', 'page'],
        map,
        afterUserMap: withExactIds,
        schema: serverEventSchema,
        check,
        send,
      },
      options,
      fetch,
    ),
  };
}
