import { z } from 'zod';
import type { MetaEvent } from '../../../core/meta-options.ts';
import type { EventReader } from '../event-reader.ts';
import { asEmail, asPhoneDigits, hashIdentifier } from '../hash-identifier.ts';
import { present } from '../mapped-fields.ts';

type UserData = MetaEvent['user_data'];

const asWord = (text: string): string => text.replace(/[^\p{L}\p{M}\p{N}]/gu, '');
const asName = (text: string): string => text.replace(/\p{P}/gu, '').trim();

/** The normal form of each field that Meta wants hashed. */
const NORMAL_FORMS = new Map<string, (lowered: string) => string | undefined>([
  ['em', asEmail],
  ['ph', asPhoneDigits],
  ['fn', asName],
  ['ln', asName],
  ['db', (date) => /^(\d{4})-?(\d\d)-?(\d\d)/.exec(date)?.slice(1).join('')],
  ['ge', (gender) => (/^(f|female|m|male)$/.test(gender) ? gender[0] : undefined)],
  ['ct', asWord],
  ['st', asWord],
  ['zp', (code) => asWord(code.replace(/^(\d{5})[- ]?\d{4}$/, '$1'))],
  ['country', (code) => (/^[a-z]{2}$/.test(code) ? code : undefined)],
  ['external_id', (id) => id],
]);

/** The fields that Meta wants plain. Any other name may be a misspelling of one that it wants hashed. */
const PLAIN_FIELD =
  /^(client_(ip_address|user_agent)|fb[cp]|(subscription|fb_login|lead|anon|page|page_scoped_user|ig_account)_id|madid|ctwa_clid|ig_sid)$/;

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

/** It hashes after a user's `map` has run, so that no mapping can send a plain address by mistake. */
export const userDataSchema: z.ZodType<UserData> = z
  .record(z.string(), z.union([z.string(), z.array(z.string())]).optional())
  .superRefine((fields, context) => {
    for (const key of Object.keys(fields).filter((name) => !NORMAL_FORMS.has(name) && !PLAIN_FIELD.test(name)))
      context.addIssue({ code: 'custom', path: [key], message: "is not one of Meta's fields, such as em or ph" });
  })
  .transform((fields) =>
    present(Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, hashed(key, value)]))),
  )
  .refine((fields) => Object.keys(fields).length > 0, 'has nothing to match a person by, such as an id or an email');

function hashed(key: string, value: UserData[string]): UserData[string] {
  const normalise = NORMAL_FORMS.get(key);
  if (!normalise) return value;
  const hashes = [value].flat().flatMap((one) => hashIdentifier(one, normalise) ?? []);
  return hashes.length > 0 ? hashes : undefined;
}
