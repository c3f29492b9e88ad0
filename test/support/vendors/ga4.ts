import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import type { Ga4Options } from '../../../src/index.ts';
import { type Call, startStandIn } from './stand-in.ts';

/** The reserved event names in the protocol's reference, and then the three that only app streams take. */
export const RESERVED_EVENTS = `
  ad_activeview ad_click ad_exposure ad_query ad_reward adunit_exposure app_clear_data app_exception app_install
  app_remove app_store_refund app_update app_upgrade dynamic_link_app_open dynamic_link_app_update
  dynamic_link_first_open error firebase_campaign firebase_in_app_message_action firebase_in_app_message_dismiss
  firebase_in_app_message_impression first_open first_visit notification_dismiss notification_foreground
  notification_open notification_receive notification_send os_update session_start user_engagement
  ad_impression in_app_purchase screen_view`
  .trim()
  .split(/\s+/);

const LONGER = new Map([
  ['page_location', 1000],
  ['page_referrer', 420],
  ['page_title', 300],
]);

const name = z.string().regex(/^(?!google_|ga_|firebase_)[a-zA-Z][a-zA-Z\d_]{0,39}$/);
const value = z.union([z.string().max(100), z.number(), z.boolean()]);
const agreement = z.enum(['GRANTED', 'DENIED']).optional();
const upTo25 = (fields: object) => Object.keys(fields).length <= 25;

const event = z.strictObject({
  name: name.refine((text) => !RESERVED_EVENTS.includes(text)),
  timestamp_micros: z.int(),
  params: z
    .record(name, z.union([z.string(), value, z.array(z.record(name, value))]))
    .refine(upTo25)
    .refine(
      (params) =>
        Object.entries(params).every(
          ([key, param]) => typeof param !== 'string' || param.length <= (LONGER.get(key) ?? 100),
        ),
      'a value is too long',
    )
    .refine((params) => params.value === undefined || params.currency, 'a value without a currency is no revenue')
    .refine(({ session_id = 1 }) => /^[1-9]\d*$/.test(String(session_id)), 'the session id is no positive number')
    .refine((params) => Object.entries(params).every(([key, param]) => Array.isArray(param) === (key === 'items'))),
});

const request = z.strictObject({
  client_id: z.string().regex(/^[1-9]\d*\.[1-9]\d*$/),
  user_id: z.string().optional(),
  consent: z.strictObject({ ad_user_data: agreement, ad_personalization: agreement }).optional(),
  user_properties: z
    .record(name.max(24), z.strictObject({ value: value.refine((text) => String(text).length <= 36) }))
    .refine(upTo25)
    .optional(),
  events: z.array(event).min(1).max(25),
});

/** GA4's Measurement Protocol. It answers 204 to anything, so a request that it would drop fails the test instead. */
export async function startGa4(now: () => number = Date.now) {
  const credentials = { measurementId: 'G-STAND1N', apiSecret: 'stand-in/ga4+secret' };
  /** Each event that it kept, with the fields of its request. */
  const events: (z.infer<typeof event> & Omit<z.infer<typeof request>, 'events'>)[] = [];
  const dropped: string[] = [];

  function collect({ method, url, json, body }: Call) {
    const { data, error } = request.safeParse(json);
    if (method !== 'POST' || url.pathname !== '/mp/collect') return 'not the endpoint';
    if (url.searchParams.get('measurement_id') !== credentials.measurementId) return 'unknown stream';
    if (url.searchParams.get('api_secret') !== credentials.apiSecret) return 'wrong secret';
    if (body.length >= 130_000) return 'too large';
    if (error) return z.prettifyError(error);
    const { events: sent, ...shared } = data;
    const hours = sent.map(({ timestamp_micros }) => (now() - timestamp_micros / 1000) / 3_600_000);
    if (hours.some((age) => age < 0 || age > 72)) return 'out of time';
    events.push(...sent.map((one) => ({ ...shared, ...one })));
    return null;
  }

  const standIn = await startStandIn((call) => {
    const why = collect(call);
    if (why) dropped.push(why);
    return { status: 204 };
  });
  onTestFinished(() => expect(dropped).toEqual([]));
  return Object.assign(standIn, { events, options: { ...credentials, baseUrl: standIn.url } satisfies Ga4Options });
}
