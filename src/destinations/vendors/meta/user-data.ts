import { z } from 'zod';
import type { MetaEvent } from '../../../core/destinations/meta-options.ts';
import { type EventReader, isRecord } from '../event-reader.ts';
import { hashIdentifier } from '../hash-identifier.ts';
import { present } from '../mapped-fields.ts';
import { NORMAL_FORMS } from './normal-forms.ts';

type UserData = MetaEvent['user_data'];

/**
 * The fields that Meta takes unhashed. Unknown names are refused, because one could be a misspelling of a field that
 * must be hashed.
 */
const PLAIN_FIELDS = new Set([
  'anon_id',
  'client_ip_address',
  'client_user_agent',
  'ctwa_clid',
  'fb_login_id',
  'fbc',
  'fbp',
  'ig_account_id',
  'ig_sid',
  'instagram_business_account_id',
  'lead_id',
  'madid',
  'page_id',
  'page_scoped_user_id',
  'subscription_id',
  'whatsapp_business_account_id',
]);

/** Matches the version suffix that Meta's own package appends to a hash. */
const PACKAGE_SUFFIX = /(?<=^[\da-f]{64})\.([\w-]{2}|[\w-]{8})$/i;

export function toUserData(event: EventReader, time: number): UserData {
  const fbclid = event.clickId('fbclid');
  return present({
    em: event.contact('email'),
    ph: event.contact('phone'),
    fn: event.trait('first_name'),
    ln: event.trait('last_name'),
    db: event.trait('birthday'),
    ge: event.trait('gender'),
    ct: event.trait('address.city'),
    st: event.trait('address.state'),
    zp: event.trait('address.postal_code', 'address.zip'),
    country: event.trait('address.country'),
    external_id: event.text('user_id', 'anonymous_id'),
    client_ip_address: event.text('context.ip'),
    client_user_agent: event.text('context.user_agent'),
    fbc: event.text('properties.fbc', 'context.fbc') ?? (fbclid && `fb.1.${time}.${fbclid}`),
    fbp: event.text('properties.fbp', 'context.fbp'),
  });
}

/** Meta's ids have up to 17 digits, so one that a user's `map` took from the event as a number may be rounded. */
export function withExactIds(mapped: MetaEvent, event: EventReader): MetaEvent {
  if (!isRecord(mapped?.user_data)) return mapped;
  const exact = (value: unknown): unknown =>
    typeof value === 'number' && !Number.isSafeInteger(value) ? (event.exactDigits(value) ?? value) : value;
  const fields = Object.entries(mapped.user_data).map(([key, value]) => [
    key,
    Array.isArray(value) ? value.map(exact) : exact(value),
  ]);
  return { ...mapped, user_data: Object.fromEntries(fields) };
}

const TEXT_OR_WHOLE = 'must be text, or a whole number that is small enough to be exact. Give a long id as text';
const valueSchema = z.union([z.string(), z.int(TEXT_OR_WHOLE)], TEXT_OR_WHOLE);

/**
 * Validates and hashes the user data. This runs after the user's `map`, so that no mapping can send an unhashed email
 * address by mistake.
 */
export const userDataSchema: z.ZodType<UserData> = z
  .record(z.string(), z.union([valueSchema, z.array(valueSchema)], TEXT_OR_WHOLE).nullish())
  .superRefine((fields, context) => {
    for (const key of Object.keys(fields).filter((name) => !NORMAL_FORMS.has(name) && !PLAIN_FIELDS.has(name)))
      context.addIssue({ code: 'custom', path: [key], message: "is not one of Meta's fields, such as em or ph" });
  })
  .transform((fields) =>
    present(Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, hashed(key, value ?? undefined)]))),
  )
  .refine((fields) => Object.keys(fields).length > 0, 'has nothing to match a person by, such as an id or an email');

function hashed(key: string, value: UserData[string]): UserData[string] {
  const normalise = NORMAL_FORMS.get(key);
  if (!normalise || value === undefined) return value;
  const hashes = [value]
    .flat()
    .flatMap((one) => hashIdentifier(String(one).replace(PACKAGE_SUFFIX, ''), normalise) ?? []);
  return hashes.length > 0 ? hashes : undefined;
}
