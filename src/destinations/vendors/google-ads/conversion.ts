import { z } from 'zod';
import type { GoogleAdsConversion, GoogleAdsOptions } from '../../../core/destinations/google-ads-options.ts';
import { currencySchema, numericIdSchema } from '../../../core/destinations/vendor-options.ts';
import { strict } from '../../../core/validate.ts';
import type { EventReader } from '../event-reader.ts';
import { asEmail, asPhoneDigits, hashIdentifier } from '../hash-identifier.ts';
import { amountSchema } from '../mapped-fields.ts';

/** A conversion that has passed its checks. */
export type Conversion = GoogleAdsConversion & { conversionActionId: string };

export function toConversion(event: EventReader, options: GoogleAdsOptions<number>): GoogleAdsConversion {
  // Send only the first click id that is found. One is enough, and Google refuses some combinations.
  const click = ['gclid', 'gbraid', 'wbraid'].map((name) => [name, event.clickId(name)]).find(([, id]) => id);
  return {
    conversionActionId: event.lookUp(options.conversionActions) ?? options.conversionActionId,
    ...Object.fromEntries(click ? [click] : []),
    transactionId: event.orderId ?? event.id,
    time: new Date(event.time),
    value: event.value,
    currency: event.currency(options.defaultCurrency),
    email: event.contact('email'),
    phone: event.contact('phone'),
    ...event.consent(options.consentCategory),
  };
}

const text = z.string().min(1);

export const conversionSchema: z.ZodType<Conversion> = strict({
  conversionActionId: z
    .custom((id) => id !== undefined, 'its name is not in conversionActions, and there is no default')
    .pipe(numericIdSchema),
  gclid: text.optional(),
  gbraid: text.optional(),
  wbraid: text.optional(),
  transactionId: text,
  time: z.date(),
  value: amountSchema.optional(),
  currency: currencySchema.optional(),
  email: z.string().optional(),
  phone: z.string().optional(),
  adUserData: z.boolean().optional(),
  adPersonalization: z.boolean().optional(),
  source: z.enum(['WEB', 'APP', 'IN_STORE', 'PHONE', 'MESSAGE', 'OTHER']).optional(),
}).refine(({ gclid, gbraid, wbraid }) => gclid ?? gbraid ?? wbraid, 'it has no gclid, gbraid or wbraid');

/**
 * Works like `conversionSchema`, but removes the email and phone. It runs after the user's `map`, so
 * `sendEmailAndPhone: false` applies to every mapping.
 */
export const clickOnlySchema: z.ZodType<Conversion> = conversionSchema.transform(({ email, phone, ...rest }) => rest);

/** The hashed email and phone, under the field names that the API uses. Undefined if the person has refused consent. */
export function userIdentifiersOf(conversion: Conversion, emailKey: string, phoneKey: string): object[] | undefined {
  if (conversion.adUserData === false) return undefined;
  const email = hashIdentifier(conversion.email, normalEmail);
  const phone = hashIdentifier(conversion.phone, normalPhone);
  const identifiers = [...(email ? [{ [emailKey]: email }] : []), ...(phone ? [{ [phoneKey]: phone }] : [])];
  return identifiers.length > 0 ? identifiers : undefined;
}

function normalEmail(email: string): string | undefined {
  const [, local, domain] = /^([^@]*)(@(?:gmail|googlemail)\.com)$/.exec(email) ?? [];
  return asEmail(local === undefined ? email : local.replace(/\+.*|\./g, '') + domain);
}

function normalPhone(phone: string): string | undefined {
  const digits = asPhoneDigits(phone);
  return digits && `+${digits}`;
}
