import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import type { Ga4Options } from '../../../src/index.ts';
import { type Call, startStandIn } from './stand-in.ts';

const RESERVED = ['error', 'session_start', 'first_visit', 'first_open', 'user_engagement', 'app_remove'];

const name = z.string().regex(/^(?!google_|ga_|firebase_)[a-zA-Z][a-zA-Z\d_]{0,39}$/);
const value = z.union([z.string().max(100), z.number(), z.boolean()]);
const agreement = z.enum(['GRANTED', 'DENIED']).optional();
const upTo25 = (fields: object) => Object.keys(fields).length <= 25;

const event = z.strictObject({
  name: name.refine((text) => !RESERVED.includes(text)),
  timestamp_micros: z.int(),
  params: z
    .record(name, z.union([value, z.array(z.record(name, value))]))
    .refine(upTo25)
    .refine((params) => Object.entries(params).every(([key, param]) => Array.isArray(param) === (key === 'items'))),
});

const request = z.strictObject({
  client_id: z.string().min(1),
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
