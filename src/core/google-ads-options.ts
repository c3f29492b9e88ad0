import { z } from 'zod';
import { type Duration, type DurationSchema, durationWithin } from './duration.ts';
import { strict } from './validate.ts';
import {
  credentialSchema,
  endpointSchema,
  numericIdSchema,
  type VendorOptions,
  vendorShape,
} from './vendor-options.ts';

/** A conversion, in the same form for both of Google's APIs. It needs an action and one of the three click ids. */
export interface GoogleAdsConversion {
  conversionActionId?: string;
  gclid?: string;
  gbraid?: string;
  wbraid?: string;
  /** Google keeps one conversion for each, so it must be the same on every attempt. */
  transactionId: string;
  time: Date;
  value?: number;
  currency?: string;
  /** Plain or already hashed, as is `phone`. */
  email?: string;
  phone?: string;
  adUserData?: boolean;
  adPersonalization?: boolean;
  /** Default `WEB`. Only the Data Manager API takes it. */
  source?: 'WEB' | 'APP' | 'IN_STORE' | 'PHONE' | 'MESSAGE' | 'OTHER';
}

/** Where a queue's events go as Google Ads offline conversions. */
export interface GoogleAdsOptions<D = Duration> extends VendorOptions<GoogleAdsConversion> {
  /** The account that owns the conversion actions. */
  customerId: string;
  /** The manager account, when access is through one. */
  loginCustomerId?: string;
  /** The action of every track event that `conversionActions` does not name. */
  conversionActionId?: string;
  /** Conversion action ids by event name. */
  conversionActions?: Record<string, string>;
  clientId: string;
  clientSecret: string;
  refreshToken: string;
  /** Default `dataManager`. The other is closed to projects that did not use it before June 2026. */
  api?: 'dataManager' | 'uploadClickConversions';
  /** The wait before the Data Manager API is first asked what became of a request. Default 30m, as Google advises. */
  confirmAfter?: D;
  /**
   * The events that arrive within each such period go together at its end, as Google's quotas count requests. For the
   * Data Manager API the default is 30s, or `confirmAfter` if that is less. For the other it is 0: they go at once.
   */
  gatherFor?: D;
  /** For `uploadClickConversions`. Default `v26`. */
  apiVersion?: string;
  /** For `uploadClickConversions`, if the project still needs one. */
  developerToken?: string;
  /** Where the refresh token is exchanged. */
  tokenUrl?: string;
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
