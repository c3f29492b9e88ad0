import { z } from 'zod';
import { strict } from '../validate.ts';
import { credentialSchema, numericIdSchema, type VendorOptions, vendorShape } from './vendor-options.ts';

export const ACTION_SOURCES = [
  'website',
  'app',
  'email',
  'phone_call',
  'chat',
  'physical_store',
  'system_generated',
  'business_messaging',
  'other',
] as const;

/** A server event of Meta's Conversions API. `user_data` is plain here, and is normalised and hashed on its way out. */
export interface MetaEvent {
  event_name?: string | undefined;
  /** In Unix seconds. */
  event_time: number;
  /** Meta uses this id to drop duplicates, including events from the pixel, so it must be the same on every attempt. */
  event_id: string;
  action_source: string;
  event_source_url?: string | undefined;
  opt_out?: boolean | undefined;
  user_data: Record<string, string | number | (string | number)[] | undefined>;
  custom_data?: Record<string, unknown> | undefined;
  [field: string]: unknown;
}

/** Where a queue's events go through Meta's Conversions API. */
export interface MetaOptions extends VendorOptions<MetaEvent> {
  pixelId: string;
  accessToken: string;
  /** Maps your event names to Meta's. It overrides defaults such as `Order Completed: Purchase`. */
  eventNames?: Record<string, string> | undefined;
  /** For events with no `properties.action_source`. Default: `website` with a page and a user agent, else `other`. */
  actionSource?: (typeof ACTION_SOURCES)[number] | undefined;
  /** Shows the events in Meta's Test Events tool. They still count. */
  testEventCode?: string | undefined;
  /** Default `v26.0`. */
  apiVersion?: string | undefined;
}

export const metaSchema: z.ZodType<MetaOptions> = strict({
  ...vendorShape<MetaEvent>(),
  pixelId: numericIdSchema,
  accessToken: credentialSchema,
  eventNames: z.record(z.string(), z.string().min(1)).optional(),
  actionSource: z.enum(ACTION_SOURCES).optional(),
  testEventCode: z.string().min(1).optional(),
  apiVersion: z
    .string()
    .regex(/^v\d+\.\d+$/, 'must be like v26.0')
    .optional(),
});
