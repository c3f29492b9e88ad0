import { z } from 'zod';
import { type Duration, type DurationSchema, durationWithin } from '../duration.ts';
import { strict } from '../validate.ts';
import {
  credentialSchema,
  endpointSchema,
  numericIdSchema,
  type VendorOptions,
  vendorShape,
} from './vendor-options.ts';

/** A conversion, in the same form for both of Google's APIs. It needs an action and one of the three click ids. */
export interface GoogleAdsConversion {
  conversionActionId?: string | undefined;
  gclid?: string | undefined;
  gbraid?: string | undefined;
  wbraid?: string | undefined;
  /** Google keeps one conversion for each transaction id, so it must be the same on every attempt. */
  transactionId: string;
  time: Date;
  value?: number | undefined;
  currency?: string | undefined;
  /** Plain or already hashed, as is `phone`. */
  email?: string | undefined;
  phone?: string | undefined;
  adUserData?: boolean | undefined;
  adPersonalization?: boolean | undefined;
  /** Default `WEB`. Only the Data Manager API takes it. */
  source?: 'WEB' | 'APP' | 'IN_STORE' | 'PHONE' | 'MESSAGE' | 'OTHER' | undefined;
}

/** Where a queue's events go as Google Ads offline conversions. */
export interface GoogleAdsOptions<D = Duration> extends VendorOptions<GoogleAdsConversion> {
  /** The account that owns the conversion actions. */
  customerId: string;
  /** The manager account, when access is through one. */
  loginCustomerId?: string | undefined;
  /** The action of every track event that `conversionActions` does not name. */
  conversionActionId?: string | undefined;
  /** Conversion action ids by event name. */
  conversionActions?: Record<string, string> | undefined;
  clientId: string;
  clientSecret: string;
  refreshToken: string;
  /** Default `dataManager`. `uploadClickConversions` is closed to projects that did not use it before June 2026. */
  api?: 'dataManager' | 'uploadClickConversions' | undefined;
  /** Default true. If false, the email and phone are not sent, for an account that has no enhanced conversions. */
  sendEmailAndPhone?: boolean | undefined;
  /** The wait before the Data Manager API is first asked what became of a request. Default 30m, as Google advises. */
  confirmAfter?: D | undefined;
  /**
   * Events that arrive within one period of this length are sent together at its end, because Google's quotas count
   * requests. For the Data Manager API the default is 30s, or `confirmAfter` if that is less. For
   * `uploadClickConversions` it is 0, so events are sent at once.
   */
  gatherFor?: D | undefined;
  /** For `uploadClickConversions`. Default `v26`. */
  apiVersion?: string | undefined;
  /** For `uploadClickConversions`, if the project still needs one. */
  developerToken?: string | undefined;
  /** Where the refresh token is exchanged. */
  tokenUrl?: string | undefined;
}

export function googleAdsSchema(duration: DurationSchema): z.ZodType<GoogleAdsOptions<number>> {
  return strict({
    ...vendorShape<GoogleAdsConversion>(),
    customerId: numericIdSchema,
    loginCustomerId: numericIdSchema.optional(),
    conversionActionId: numericIdSchema.optional(),
    conversionActions: z.record(z.string(), numericIdSchema).optional(),
    clientId: credentialSchema,
    clientSecret: credentialSchema,
    refreshToken: credentialSchema,
    api: z.enum(['dataManager', 'uploadClickConversions']).optional(),
    sendEmailAndPhone: z.boolean().optional(),
    confirmAfter: durationWithin(duration, '1ms', '12h').optional(),
    gatherFor: durationWithin(duration, '0s', '1h').optional(),
    apiVersion: z
      .string()
      .regex(/^v\d+$/, 'must be like v26')
      .optional(),
    developerToken: credentialSchema.optional(),
    tokenUrl: endpointSchema.optional(),
  }).refine(
    (options) => options.conversionActionId ?? options.conversionActions ?? options.map,
    'give conversionActionId, or conversionActions with an id for each event name',
  );
}
