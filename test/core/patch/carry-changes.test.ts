import fc from 'fast-check';
import { expect, test } from 'vitest';
import { carryChanges } from '../../../src/core/patch/carry-changes.ts';
import { seeded } from '../../support/seeded.ts';
import { spaced } from './json-values.ts';

test('the result has the value of the copy', () => {
  fc.assert(
    fc.property(spaced, spaced, (original, copy) => {
      expect(JSON.parse(carryChanges(original, copy))).toEqual(JSON.parse(copy));
    }),
    seeded(2000),
  );
});

test('a copy that was only parsed and printed changes nothing', () => {
  fc.assert(
    fc.property(spaced, fc.array(fc.bigInt(), { minLength: 1 }), (text, ids) => {
      const original = `{"ids": [${ids}, 1.0, 1e2, 0.12345678901234567890], "rest": ${text}, "\\u00e9": 1}`;
      expect(carryChanges(original, JSON.stringify(JSON.parse(original), null, 2))).toBe(original);
    }),
    seeded(),
  );
});

test.each([
  ['{"id": 9007199254740993, "n": 1}', '{"n":2,"id":9007199254740992}', '{"id": 9007199254740993, "n": 2}'],
  ['{"id": 9007199254740993}', '{"key":9007199254740992}', '{"key": 9007199254740993}'],
  ['{"id": 9007199254740993}', '{"id":"9007199254740992"}', '{"id": "9007199254740993"}'],
  ['{"id": 9007199254740993}', '{"id":9007199254740995}', '{"id": 9007199254740995}'],
  ['[1, 12345678901234567890]', '[12345678901234567000]', '[12345678901234567890]'],
  [
    '[{"id": 12345678901234567890, "n": 1}]',
    '[{"id":12345678901234567000,"n":2}]',
    '[{"id": 12345678901234567890, "n": 2}]',
  ],
])('%s changed to %s', (original, copy, expected) => {
  expect(carryChanges(original, copy)).toBe(expected);
});

test('a rounded number that could stand for two is refused', () => {
  const original = '[12345678901234567890, 12345678901234567891]';
  expect(() => carryChanges(original, '[12345678901234567000]')).toThrow('looks like a rounded number');
});
