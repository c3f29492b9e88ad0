import fc from 'fast-check';
import { expect, it } from 'vitest';
import { LONGEST_MS } from '../../../src/core/duration.ts';
import { readDefaultMaxRetries, resolveRetryPolicy, retryWait } from '../../../src/core/jobs/retry-policy.ts';
import { seeded } from '../../support/seeded.ts';

const draw = fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true });
const wait = fc.integer({ min: 1, max: LONGEST_MS });

it('spreads a wait by ±10% unless jitter is turned off', () => {
  const waitAt = (jitter: number | undefined, random: number) =>
    retryWait(resolveRetryPolicy({ jitter }, 4), 0, () => random);
  expect([0, 0.5, 0.999999].map((random) => waitAt(undefined, random))).toEqual([54_000, 60_000, 66_000]);
  expect(waitAt(0, 0)).toBe(60_000);
});

it('keeps a listed wait within its jitter, and repeats the last one', () => {
  fc.assert(
    fc.property(fc.array(wait, { minLength: 1 }), fc.nat(30), draw, draw, (delays, used, jitter, random) => {
      const listed = delays[used] ?? delays.at(-1) ?? 0;
      const actual = retryWait(resolveRetryPolicy({ delays, jitter }, 4), used, () => random);
      expect(Math.abs(actual - listed)).toBeLessThanOrEqual(listed * jitter + 1);
      expect(actual).toBeLessThanOrEqual(LONGEST_MS);
    }),
    seeded(),
  );
});

it('gives a whole exponential wait that never shrinks and never passes the cap', () => {
  const exponential = fc.record({ base: wait, max: wait, factor: fc.double({ min: 1, max: 1e308, noNaN: true }) });
  fc.assert(
    fc.property(exponential, fc.nat(999_998), draw, draw, (growth, used, jitter, random) => {
      const policy = resolveRetryPolicy({ exponential: growth, jitter }, 4);
      const next = retryWait(policy, used + 1, () => random);
      expect(Number.isSafeInteger(next)).toBe(true);
      expect(next).toBeGreaterThanOrEqual(retryWait(policy, used, () => random));
      expect(next).toBeLessThanOrEqual(growth.max);
    }),
    seeded(),
  );
});

it('caps attempt 1,100 after the jitter, and still spreads it', () => {
  const policy = resolveRetryPolicy({ exponential: {} }, 4);
  expect([0, 0.99].map((random) => retryWait(policy, 1099, () => random))).toEqual([3_240_000, 3_600_000]);
});

it('reads DLQ_MAX_RETRIES', () => {
  expect([undefined, '', '0', ' 12 '].map(readDefaultMaxRetries)).toEqual([4, 4, 0, 12]);
});

it.each(['-1', '1.5', 'many', '1e3', '0x10', '1000000'])('refuses DLQ_MAX_RETRIES=%s', (value) => {
  expect(() => readDefaultMaxRetries(value)).toThrow(`DLQ_MAX_RETRIES is "${value}". Set it to a whole number`);
});
