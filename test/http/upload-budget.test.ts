import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UploadBudget } from '../../src/http/upload-budget.ts';
import { seeded } from '../support/seeded.ts';

const MAX_BYTES = 100;

test('in any order of events, all holders but one fit in the budget, and someone can always go on', async () => {
  const step = fc.record({ who: fc.nat(5), more: fc.option(fc.integer({ min: 1, max: 70 })), isBulk: fc.boolean() });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 60, size: 'max' }), async (steps) => {
    const budget = new UploadBudget(MAX_BYTES);
    const holders = Array.from({ length: 6 }, () => ({ aliveAt: Infinity, bytes: 0, waits: false }));
    for (const { who, more, isBulk } of steps) {
      const holder = holders[who];
      if (more === null) {
        budget.release(Object.assign(holder, { bytes: 0, waits: false }));
      } else if (!holder.waits) {
        const bytes = holder.bytes + more;
        holder.waits = true;
        Promise.resolve(budget.reserve(holder, { bytes, isBulk })).then(() => {
          Object.assign(holder, { bytes, waits: false });
        });
      }
      await null;
      const sizes = holders.map(({ bytes }) => bytes);
      expect(sizes.reduce((sum, bytes) => sum + bytes) - Math.max(...sizes)).toBeLessThanOrEqual(MAX_BYTES);
      if (budget.hasWaiters) expect(holders.some(({ bytes, waits }) => bytes > 0 && !waits)).toBe(true);
    }
  });
  await fc.assert(property, seeded(200));
});

test('what a request holds is taken back if it was ended without releasing it', () => {
  const budget = new UploadBudget(MAX_BYTES);
  const reservation = { bytes: 2 * MAX_BYTES, isBulk: true };
  budget.reserve({ aliveAt: Date.now() - 61_000 }, reservation);
  expect(budget.reserve({ aliveAt: Date.now() }, reservation)).toBeUndefined();
  expect(budget.reserve({ aliveAt: Date.now() }, reservation)).toBeInstanceOf(Promise);
});
