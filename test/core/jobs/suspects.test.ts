import fc from 'fast-check';
import { expect, it } from 'vitest';
import { groupSizeOf, runsAlone, timeAloneOf } from '../../../src/core/jobs/suspects.ts';
import { seeded } from '../../support/seeded.ts';

const suspectAfter = (losses: number) => ({ id: 1, losses, isSingleReplay: false, isKnownToCrash: false });

it('narrows any number of suspects down to a few in a few crashes, and in four groups after each', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 100_000 }), (jobs) => {
      let [losses, peers] = [2, jobs];
      for (; !runsAlone(suspectAfter(losses), peers); losses++) {
        expect(Math.ceil(peers / groupSizeOf(peers))).toBeLessThanOrEqual(4);
        peers = groupSizeOf(peers);
      }
      expect(losses).toBeGreaterThanOrEqual(3);
      expect(losses).toBeLessThanOrEqual(3 + Math.log(jobs) / Math.log(4));
    }),
    seeded(),
  );
});

it('never has one moment in a suspect’s time beside older handlers twice in a row', () => {
  fc.assert(
    fc.property(fc.integer({ min: 3, max: 20 }), fc.integer({ min: 100, max: 600_000 }), (losses, leaseMs) => {
      const [first, next] = [losses, losses + 1].map((count) => timeAloneOf(suspectAfter(count), leaseMs));
      expect(first.settleMs + first.besideOthersMs).toBeLessThanOrEqual(next.settleMs);
      expect(next.aloneMs).toBe(2 * first.aloneMs);
    }),
    seeded(),
  );
});
