import { asEmail, asPhoneDigits } from '../hash-identifier.ts';
import { asCountryCode, asStateCode } from './place-codes.ts';

const SPACES_AND_ASCII_PUNCTUATION = /[\s!-/:-@[-`{-~]/g;

/**
 * For each field that Meta requires to be hashed, the function that normalises its lower-case text. A hash matches only
 * if the text is exactly the same as Meta's. So these follow Meta's `capi-param-builder-nodejs` package, and the tests
 * compare them with it.
 */
export const NORMAL_FORMS: ReadonlyMap<string, (lowered: string) => string | undefined> = new Map([
  ['em', asEmail],
  ['ph', asPhoneDigits],
  ['fn', asName],
  ['ln', asName],
  ['db', asBirthday],
  ['ge', asGender],
  ['ct', asCity],
  ['st', asStateCode],
  ['zp', asPostalCode],
  ['country', asCountryCode],
  ['external_id', (id) => id.replace(/\s/g, '')],
]);

function asName(name: string): string {
  return name.replace(SPACES_AND_ASCII_PUNCTUATION, '');
}

/** `YYYYMMDD`, from a date with its year first or last. The month comes before the day, unless it is over 12. */
function asBirthday(date: string): string | undefined {
  if (/^\d{8}(t|$)/.test(date)) return date.slice(0, 8);
  const [first = 0, second = 0, third = 0] = date.match(/\d+/g)?.map(Number) ?? [];
  const [year, one, other] = first > 31 ? [first, second, third] : [third, first, second];
  const [month, day] = one > 12 ? [other, one] : [one, other];
  const isDate = year >= 1800 && year <= 9999 && month >= 1 && month <= 12 && day >= 1 && day <= 31;
  return isDate ? String(year * 10_000 + month * 100 + day) : undefined;
}

function asGender(gender: string): string | undefined {
  if (/^(f|female|woman|girl|miss|mrs|ms|she|her)$/.test(gender)) return 'f';
  return /^(m|male|man|boy|mr|he|him)$/.test(gender) ? 'm' : undefined;
}

/** Only a to z and digits. A name in another script keeps its letters, as Meta's documents allow. */
function asCity(city: string): string {
  const latin = city.replace(/[^a-z\d]/g, '');
  return /^[a-z]/.test(latin) ? latin : city.replace(/[^\p{L}\p{M}\p{N}]/gu, '');
}

/** The part before a hyphen. A ZIP+4 code loses its last four digits however it is written. */
function asPostalCode(code: string): string | undefined {
  const start = code.replace(/-.*|(?<=^\d{5}) ?\d{4}$/s, '').trim();
  return start.length >= 2 ? start : undefined;
}
