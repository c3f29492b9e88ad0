import { z } from 'zod';
import type { MetaOptions } from '../../../src/index.ts';
import { type Call, type Reply, sha256Hex, startStandIn } from './stand-in.ts';

const PIXEL_ID = '1122334455667788';
const ACCESS_TOKEN = 'EAA-stand-in/meta-token';

const fields = <Schema extends z.ZodType>(names: string, schema: Schema) =>
  Object.fromEntries(names.split(' ').map((name) => [name, schema.optional()]));

const userData = z.strictObject({
  ...fields('em ph fn ln db ge ct st zp country external_id', z.union([sha256Hex, z.array(sha256Hex).min(1)])),
  ...fields(
    'client_ip_address client_user_agent fbc fbp subscription_id anon_id madid ctwa_clid',
    z.string().refine((plain) => !sha256Hex.safeParse(plain).success),
  ),
  ...fields(
    'fb_login_id lead_id page_id page_scoped_user_id ig_account_id ig_sid instagram_business_account_id whatsapp_business_account_id',
    z.union([z.int(), z.string().regex(/^\d+$/)]),
  ),
});

const serverEvent = z
  .strictObject({
    event_name: z.string().min(1),
    event_time: z.int(),
    event_id: z.string().optional(),
    action_source: z.enum(
      'website app email phone_call chat physical_store system_generated business_messaging other'.split(' '),
    ),
    messaging_channel: z.enum(['messenger', 'whatsapp', 'instagram']).optional(),
    event_source_url: z.string().optional(),
    opt_out: z.boolean().optional(),
    data_processing_options: z.array(z.literal('LDU')).optional(),
    user_data: userData.refine((data) => Object.keys(data).length > 0),
    custom_data: z.looseObject({ value: z.number().optional(), currency: z.string().length(3).optional() }).default({}),
  })
  .refine((event) => event.action_source !== 'website' || (event.event_source_url && event.user_data.client_user_agent))
  .refine(
    ({ event_name, custom_data }) => event_name !== 'Purchase' || ('value' in custom_data && custom_data.currency),
  );

const request = z.strictObject({
  access_token: z.string(),
  test_event_code: z.string().optional(),
  data: z.array(serverEvent).min(1).max(1000),
});

export function graphError(code: number, more: object = {}, status = 400): Reply {
  return {
    status,
    body: { error: { message: 'Refused', type: 'OAuthException', code, is_transient: false, ...more } },
  };
}

/** Meta's Conversions API. One bad event fails its request, and the error does not say which. */
export async function startMeta(now: () => number = Date.now) {
  const pixel = {
    events: [] as z.infer<typeof serverEvent>[],
    /** The ids of events to refuse for a reason that only Meta could know. */
    refused: new Set<string | undefined>(),
    accessToken: ACCESS_TOKEN,
  };

  function answer({ method, url, json }: Call): Reply {
    const [, pixelId] = /^\/v2[2-6]\.0\/(\d+)\/events$/.exec(url.pathname) ?? [];
    if (method !== 'POST' || !pixelId) return graphError(2500);
    const token = (json as { access_token?: string } | undefined)?.access_token;
    if (token !== pixel.accessToken) return graphError(190, { message: `Malformed access token ${token}` });
    if (pixelId !== PIXEL_ID) return graphError(100, { error_subcode: 33 });
    const events = request.safeParse(json).data?.data;
    if (!events || events.some(({ event_id }) => pixel.refused.has(event_id)))
      return graphError(100, { message: 'Invalid parameter' });
    for (const { event_time, action_source } of events) {
      const days = (now() / 1000 - event_time) / 86_400;
      if (days < 0) return graphError(100, { error_user_title: 'Event Timestamp in the Future' });
      if (days > (action_source === 'physical_store' ? 62 : 7))
        return graphError(100, { error_subcode: 2804003, error_user_title: 'Event Timestamp Too Old' });
    }
    pixel.events.push(...events);
    return { status: 200, body: { events_received: events.length, messages: [], fbtrace_id: 'trace' } };
  }

  const standIn = await startStandIn(answer);
  const options = { pixelId: PIXEL_ID, accessToken: ACCESS_TOKEN, baseUrl: standIn.url } satisfies MetaOptions;
  return Object.assign(standIn, { pixel, options });
}
