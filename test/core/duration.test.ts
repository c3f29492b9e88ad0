import fc from 'fast-check';
import { expect, it } from 'vitest';
import { duration, writtenDuration } from '../../src/core/duration.ts';
import { validate } from '../../src/core/validate.ts';
import { seeded } from '../support/seeded.ts';

it('reads a whole number of any unit', () => {
  const units = Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 });
  fc.assert(
    fc.property(fc.nat(3650), fc.constantFrom(...units), (count, [unit, length]) => {
      expect(writtenDuration.parse(`${count}${unit}`)).toBe(count * length);
    }),
    seeded(),
  );
});

it('rounds to whole milliseconds', () => {
  expect(['1.5s', '1.1h', '0.4ms', '5 m', 2.6].map((value) => duration.parse(value))).toEqual([
    1500, 3_960_000, 0, 300_000, 3,
  ]);
});

it.each(['', '5', '-5s', '5M', '5 minutes', '1h30m', '1e3s', '5s\n', -1, Number.NaN, Infinity, null, {}])(
  'refuses %o, and shows how to write one',
  (value) => {
    expect(() => validate(duration, value, 'delay')).toThrow(/^Invalid delay: .*such as 250ms, 90s/s);
  },
);

it('refuses a bare number where it is written down, and more than ten years anywhere', () => {
  expect(() => validate(writtenDuration, 500, 'delay')).toThrow('"500" is not a duration');
  expect(() => validate(duration, '3651d', 'delay')).toThrow('must be at most 3650d');
});
