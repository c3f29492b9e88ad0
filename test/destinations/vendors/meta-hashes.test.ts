import { ParamBuilder } from 'capi-param-builder-nodejs';
import fc from 'fast-check';
import { iso31661, iso31662 } from 'iso-3166';
import { expect, it } from 'vitest';
import { userDataSchema } from '../../../src/destinations/vendors/meta/user-data.ts';
import { sha256 } from './vendor-queue.ts';

/** What Meta's own package calls each field. */
const TYPES = {
  em: 'email',
  ph: 'phone',
  fn: 'first_name',
  ln: 'last_name',
  db: 'date_of_birth',
  ge: 'gender',
  ct: 'city',
  st: 'state',
  zp: 'zip_code',
  country: 'country',
  external_id: 'external_id',
} as const;
type Field = keyof typeof TYPES;

const builder = new ParamBuilder();
const metaHash = (field: Field, value: string) => builder.getNormalizedAndHashedPII(value, TYPES[field])?.split('.')[0];
const ourHash = (field: Field, value: string) =>
  (userDataSchema.parse({ fbp: 'fb.1.2.3', [field]: value })[field] as string[] | undefined)?.[0];

const differing = (field: Field, values: readonly string[]) =>
  values.filter((value) => ourHash(field, value) !== metaHash(field, value));

it.each<[Field, string[]]>([
  ['em', [' John_Smith@GMail.com ', 'jo.smith+ads@gmail.com', 'none']],
  ['ph', ['+1 (650) 555-1212', '0044 20 7946 0000', 'n/a']],
  ['fn', ['Mary Ann', 'Jean-Luc', 'Valéry', '정', 'J. R.']],
  ['ln', ["O'Neil", 'van der Berg', 'Müller+Co']],
  ['db', ['1997-02-16', '19970216', '1997-02-16T10:00:00Z', '2/16/1997', '16.02.1997', '02/03/1997', '2/16/97', 'May']],
  ['ge', ['Female', 'M', 'woman', 'Man', 'Mrs', 'other']],
  ['ct', ['New York', 'St. Louis', 'São Paulo', 'München', 'Paris 15']],
  ['st', ['California', 'CA', 'N.Y.', 'State of New York', 'Bavaria', 'São Paulo', 'NSW', '東京都']],
  ['zp', ['01310-100', '94025-1234', '94025', 'SW1A 1AA', '100-0001', '7']],
  ['country', ['USA', 'U.S.A.', 'us', 'United States', 'United Kingdom', 'The Netherlands', 'Deutschland', 'Brasil']],
  ['country', ['South Korea', 'Russia', 'Vietnam', 'Turkey', 'Czech Republic', 'Ivory Coast', 'Taiwan', 'Iran']],
  ['external_id', ['User 42', 'A1B2-c3']],
])("hashes %s as Meta's package does", (field, values) => {
  expect(differing(field, values)).toEqual([]);
});

it("hashes any name, Latin city or date as Meta's package does", () => {
  const text = fc.string({ unit: fc.constantFrom(...'aZéß09 \t-.\'’_+(~"'), minLength: 1 });
  const part = (max: number) => fc.integer({ min: 0, max });
  const date = fc
    .tuple(fc.integer({ min: 1900, max: 2020 }), part(31), part(31), fc.boolean())
    .map(([year, one, other, yearFirst]) => (yearFirst ? [year, one, other] : [one, other, year]).join('/'));
  fc.assert(
    fc.property(text, date, (words, birthday) => {
      expect([differing('fn', [words]), differing('ct', [`A${words}`]), differing('db', [birthday])].flat()).toEqual(
        [],
      );
    }),
  );
});

it('gives every country its code, from its name or either of its codes', () => {
  for (const { name, alpha2, alpha3 } of iso31661)
    for (const value of [name, alpha2, alpha3])
      expect(ourHash('country', value), value).toBe(sha256(alpha2.toLowerCase()));
});

it('gives every state of the US and province of Canada its code', () => {
  const places = iso31662.filter(({ code }) => /^(CA-|US-(?!AS|GU|MP|PR|UM|VI))/.test(code));
  expect(places).toHaveLength(64);
  for (const { name, code } of places) expect(ourHash('st', name), name).toBe(sha256(code.slice(3).toLowerCase()));
});

it.each<[Field, string, string]>([
  ['country', 'AUT', 'at'],
  ['country', 'UK', 'gb'],
  ['country', 'Scotland', 'gb'],
  ['st', 'Québec', 'qc'],
  ['st', 'District of Columbia', 'dc'],
  ['zp', '100011234', '10001'],
  ['ph', '+44 (0)20 7946 0000', '442079460000'],
  ['ct', 'Москва', 'москва'],
  ['external_id', 'f'.repeat(32), 'f'.repeat(32)],
])("follows Meta's documents where its package does not: %s %s is %s", (field, value, normal) => {
  expect(ourHash(field, value)).toBe(sha256(normal));
  expect(metaHash(field, value)).not.toBe(sha256(normal));
});

it("does not hash again what Meta's package has hashed", () => {
  const hashed = builder.getNormalizedAndHashedPII('Jo', 'first_name') ?? '';
  expect(ourHash('fn', hashed)).toBe(sha256('jo'));
});
