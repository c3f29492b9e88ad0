import { z } from 'zod';
import { strict } from '../validate.ts';
import { credentialSchema, type VendorOptions, vendorShape } from './vendor-options.ts';

/**
 * An event of GA4's Measurement Protocol, with the fields of its request. Events with equal request fields are sent in
 * one request.
 */
export interface Ga4Event {
  name?: string | undefined;
  params: Record<string, unknown>;
  timestamp_micros: number;
  client_id?: string | undefined;
  user_id?: string | undefined;
  consent?:
    | { ad_user_data?: 'GRANTED' | 'DENIED' | undefined; ad_personalization?: 'GRANTED' | 'DENIED' | undefined }
    | undefined;
  user_properties?: Record<string, { value: string | number | boolean }> | undefined;
  ip_override?: string | undefined;
  user_agent?: string | undefined;
}

/** Where a queue's events go through GA4's Measurement Protocol. */
export interface Ga4Options extends VendorOptions<Ga4Event> {
  /** The id of a web data stream: `G-` followed by letters and digits. */
  measurementId: string;
  apiSecret: string;
  /** Maps your event names to GA4's. It overrides defaults such as `Order Completed: purchase`. */
  eventNames?: Record<string, string> | undefined;
}

const RESERVED_EVENTS = new RegExp(
  `^(${[
    'ad_(activeview|click|exposure|impression|query|reward)|adunit_exposure',
    'app_(clear_data|exception|install|remove|update|upgrade)|app_store_(refund|subscription_(cancel|convert|renew))',
    'dynamic_link_(app_open|app_update|first_open)',
    'notification_(dismiss|foreground|open|receive|send)',
    'error|first_open|first_visit|in_app_purchase|os_update|screen_view|session_start|user_engagement',
  ].join('|')})$`,
);

/** The name of an event, a parameter or a user property. */
export const ga4NameSchema: z.ZodString = z
  .string()
  .regex(/^[A-Za-z]\w{0,39}$/, 'must be up to 40 letters, digits and underscores, starting with a letter')
  .regex(/^(?!google_|ga_|firebase_)/, 'starts with a prefix that GA4 reserves');

export const ga4EventNameSchema: z.ZodString = ga4NameSchema.refine(
  (name) => !RESERVED_EVENTS.test(name),
  'is a name that GA4 reserves. Choose another in eventNames',
);

export const ga4Schema: z.ZodType<Ga4Options> = strict({
  ...vendorShape<Ga4Event>(),
  measurementId: z.string().regex(/^G-[A-Z\d]+$/, "must be a web stream's measurement id, such as G-AB12CD34EF"),
  apiSecret: credentialSchema,
  eventNames: z.record(z.string(), ga4EventNameSchema).optional(),
});
