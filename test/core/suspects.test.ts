import fc from 'fast-check';
import { expect, it } from 'vitest';
import { planSuspect } from '../../src/core/suspects.ts';
import { seeded } from '../support/seeded.ts';

const LEASE_MS = 30_000;

it('narrows any group of suspects down to one in a few crashes, and in a few rounds after each', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 100_000 }), (slots) => {
      const suspect = { id: 1, isSingleReplay: false, isKnownToCrash: false, isLast: false };
      let [losses, suspects] = [2, slots];
      for (; ; losses++) {
        const { atOnce, aloneMs } = planSuspect({ ...suspect, losses }, slots, LEASE_MS);
        expect(Math.ceil(suspects / atOnce)).toBeLessThanOrEqual(8);
        suspects = atOnce;
        if (aloneMs !== null) break;
      }
      expect(losses).toBeGreaterThanOrEqual(3);
      expect(losses).toBeLessThanOrEqual(3 + Math.log(slots) / Math.log(4));
      const timesAlone = [0, 1, 2].map(
        (more) => planSuspect({ ...suspect, losses: losses + more }, slots, LEASE_MS).aloneMs,
      );
      expect(timesAlone).toEqual([LEASE_MS, 2 * LEASE_MS, 4 * LEASE_MS]);
    }),
    seeded(),
  );
});
