import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chanceOf } from '../../src/core/clues/contingency.ts';
import { findClues } from '../../src/core/clues/find-clues.ts';
import { conditionMatcher } from '../../src/core/dlq/match-condition.ts';
import { parseCondition } from '../../src/core/dlq/parse-condition.ts';
import { seeded } from '../support/seeded.ts';
import { randomFrom } from './incidents.ts';

type Make = (failed: boolean, random: ReturnType<typeof randomFrom>, n: number) => unknown;

/** Compares 200 failures with 200 successes. With `isOutage`, all the failures come after the successes. */
async function compare(make: Make, { isOutage = false, error = '', count = 400 } = {}) {
  const random = randomFrom(1);
  const jobs = Array.from({ length: count }, (_, id) => {
    const failed = isOutage ? id >= count / 2 : random.chance(0.5);
    return { id, createdAt: id, failed, payload: JSON.stringify(make(failed, random, id)) };
  });
  const [failures, successes] = [true, false].map((wanted) => jobs.filter(({ failed }) => failed === wanted));
  return { ...(await findClues(failures, successes, error)), failures, successes };
}
const found = async (...given: Parameters<typeof compare>) => (await compare(...given)).items.map(({ where }) => where);

test("Fisher's test gives the known chance for eight cups of tea", () => {
  const counts = { failures: 4, successes: 4 };
  expect(chanceOf({ ...counts, failuresMatched: 4, successesMatched: 0 })).toBeCloseTo(1 / 70);
  expect(chanceOf({ ...counts, failuresMatched: 3, successesMatched: 1 })).toBeCloseTo(17 / 70);
});

test.each<[string[], Make]>([
  [['total>=1000'], (failed, { below }) => ({ total: failed ? 1000 + below(50) : 950 + below(50) })],
  [['rate<0.5'], (failed, { next }) => ({ rate: (failed ? 0.4 : 0.5) + next() / 10 })],
  [['coupon'], (failed, { id }) => ({ coupon: failed ? id() : undefined })],
  [['!customer'], (failed, { id }) => ({ customer: failed ? null : { name: id(), city: id() } })],
  [['name=""'], (failed, { id }) => ({ name: failed ? '' : id() })],
  [['["a.b"]=" x"'], (failed, { id }) => ({ 'a.b': failed ? ' x' : id() })],
  [['.:array'], (failed) => (failed ? [{ a: 1 }] : { a: 1 })],
  [['tenant_id=7'], (failed, { below }) => ({ tenant_id: failed ? 7 : 8 + below(40) })],
  [['sent_at:number'], (failed, _, n) => ({ sent_at: failed ? 1.8e9 + n : new Date(n).toISOString() })],
  [['url~https://old.example/'], (failed, { id }) => ({ url: `https://${failed ? 'old' : 'new'}.example/${id()}` })],
])('finds %j and nothing else', async (clues, make) => {
  expect(await found(make)).toEqual(clues);
  expect(await found(make, { isOutage: true })).toEqual(clues);
});

test('gives each of several reasons, and both parts of a reason that has two', async () => {
  const either: Make = (failed, { chance, id }) => {
    const isYen = failed && chance(0.6);
    return { currency: isYen ? 'JPY' : chance(0.5) ? 'EUR' : 'USD', email: failed && !isYen ? null : id() };
  };
  expect(await found(either)).toEqual(['currency=JPY', '!email']);
  const both: Make = (failed, { below }) => {
    const kind = failed ? 0 : 1 + below(6);
    return {
      method: kind <= 1 ? 'card' : `m${kind}`,
      country: kind === 0 || kind === 2 || kind === 3 ? 'BR' : `c${kind}`,
    };
  };
  expect(await found(both)).toEqual(['method=card', 'country=BR']);
});

test('of two fields that always go together, gives the one that the error names', async () => {
  const make: Make = (failed) =>
    failed ? { country: 'JP', currencyCode: 'JPY' } : { country: 'US', currencyCode: 'USD' };
  expect(await found(make, { error: 'currency_code is not supported' })).toEqual(['currencyCode=JPY']);
  expect(await found(make, { error: 'No shipping to this country' })).toEqual(['country=JP']);
});

test('offers no id, time or counter in an outage', async () => {
  const make: Make = (failed, { below, id }, n) => ({
    id: id(),
    batch_id: failed ? 'b2' : 'b1',
    day: failed ? '2026-03-02' : '2026-03-01',
    stamp: failed ? 1.8e12 + 5e6 : 1.8e12,
    user_id: 5 * n + below(3000),
    position: n + (failed ? 1e6 : 0),
    remaining: 9000 - 3 * n - below(60),
    page: Math.floor(n / 100),
    file: `f${Math.min(4, Math.floor(n / 50))}`,
  });
  expect(await compare(make, { isOutage: true })).toMatchObject({ items: [], verdict: 'no_difference' });
});

test('offers no clue when a deployment renames the servers as an outage begins', async () => {
  const make: Make = (_, { below }, n) => ({ server: `${n < 195 ? 'old' : 'new'}-${below(3)}` });
  expect(await found(make, { isOutage: true })).toEqual([]);
});

test('does not call the payloads innocent when there are few of them', async () => {
  expect(await compare((failed) => ({ failed }), { count: 4, isOutage: true })).toMatchObject({
    items: [],
    verdict: 'too_few_successes',
  });
});

test('for any payloads, a clue as a filter matches the shares that it states', async () => {
  const key = fc.oneof(
    fc.constantFrom('a', '*', '0', '', 'a.b', '__proto__'),
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.dictionary(key, fc.jsonValue({ maxDepth: 2 })));
  const values = fc.array(value, { minLength: 1, maxLength: 3 });
  let checked = 0;
  await fc.assert(
    fc.asyncProperty(values, values, async (bad, good) => {
      const { items, failures, successes } = await compare((failed, { pick }) => pick(failed ? bad : good), {
        count: 100,
      });
      for (const { where, ...shares } of items) {
        const isMatch = conditionMatcher(parseCondition(where));
        const [shareOfFailures, shareOfSuccesses] = [failures, successes].map(
          (jobs) => jobs.filter(({ payload }) => isMatch(payload)).length / jobs.length,
        );
        expect(shares).toEqual({ shareOfFailures, shareOfSuccesses });
        checked++;
      }
    }),
    seeded(),
  );
  expect(checked).toBeGreaterThan(200);
});
