import type { Reading, Sample } from './sample.ts';

const MIB = 1024 * 1024;

/** The tables that grow for longer than a soak lasts, and why. */
export const GROW_BY_DESIGN: Readonly<Record<string, string>> = {
  reprise_audit: 'the audit log is never pruned',
  reprise_audit_targets: 'an index of the audit log',
  reprise_audit_blocks: 'an index of the audit log',
  reprise_bulk_actions: 'one row for each action on all that match, kept for a day',
  reprise_replays: 'one row for each bulk replay, kept for good',
  reprise_keys: 'idempotency keys and message ids are held for 24 hours',
  reprise_rollups: "the charts' minutes are kept for 7 hours, and their days for 32",
  reprise_runs: 'the latest 1,000 runs of each schedule',
};

/**
 * How far the mean of the soak's last fifth may exceed the mean of its middle fifth. `share` is relative, and `amount`
 * is an extra allowance for values that are small or grow in steps. A value that grows steadily from zero would be 80%
 * higher.
 */
const ALLOWED: Record<Reading['kind'], { share: number; amount: number }> = {
  memory: { share: 0.1, amount: 0 },
  wal: { share: 0.25, amount: 32 * MIB },
  rows: { share: 0.25, amount: 100 },
  bytes: { share: 0.25, amount: MIB / 2 },
};

const MIDDLE = [0.4, 0.6] as const;
const LAST = [0.8, Infinity] as const;

/** The mean of one measurement over the middle fifth of the soak, and over the last. */
export interface Level extends Omit<Reading, 'value'> {
  readonly middle: number;
  readonly last: number;
  readonly verdict: 'level' | 'by design' | 'grows';
}

export function findLevels(samples: readonly Sample[]): Level[] {
  return (samples.at(-1)?.readings ?? []).map(({ kind, name }) => {
    const meanOver = ([from, until]: readonly [number, number]): number => {
      const values = samples
        .filter(({ at }) => at >= from && at < until)
        .map(({ readings }) => readings.find((other) => other.kind === kind && other.name === name)?.value ?? 0);
      return values.reduce((sum, value) => sum + value, 0) / values.length;
    };
    const [middle, last] = [meanOver(MIDDLE), meanOver(LAST)];
    const { share, amount } = ALLOWED[kind];
    // A part with no samples has no mean, and does not pass.
    const isLevel = last <= middle * (1 + share) + amount;
    return { kind, name, middle, last, verdict: name in GROW_BY_DESIGN ? 'by design' : isLevel ? 'level' : 'grows' };
  });
}
