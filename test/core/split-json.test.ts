import fc from 'fast-check';
import { expect, test } from 'vitest';
import { joinObject, splitList, splitObject } from '../../src/core/text/split-json.ts';

const awkward = fc.string({ unit: fc.constantFrom(...'"\\,:{}[] a') });
const value = fc.oneof(fc.jsonValue(), awkward, fc.dictionary(awkward, fc.array(awkward)));
const SEEDED = { seed: 7, numRuns: 300 };

test('an object or a list comes apart into what JSON.parse sees, and an object joins to the same bytes', () => {
  const fields = fc.dictionary(awkward, value, { minKeys: 1 });
  const property = fc.property(fields, fc.constantFrom('', '\t', '\r\n '), (object, indent) => {
    const text = JSON.stringify(object, null, indent);
    const members = splitObject(text) ?? [];
    const entries = Object.entries(JSON.parse(text));
    expect(members.map(({ name, value }) => [name, JSON.parse(value)])).toEqual(entries);
    expect(joinObject(members)).toBe(text);
    expect(splitList(JSON.stringify(entries, null, indent), Infinity)?.map((item) => JSON.parse(item))).toEqual(
      entries,
    );
  });
  fc.assert(property, SEEDED);
});

test.each(['', '{', '{"a":1}{"b":2}', '{"a":[1}', '{"a":"}', '{a:1}', '{"a"}', '{"a":}', '{,"a":1}', '[]'])(
  '%j is no object',
  (text) => expect(splitObject(text)).toBeNull(),
);
