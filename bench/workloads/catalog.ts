import type { Store } from '../servers/databases.ts';
import { measureAdd } from './add.ts';
import { measureAttempts, measureDeadLetter } from './attempts.ts';
import { measureBulkAdd } from './bulk-add.ts';
import { measureDeliver } from './deliver.ts';
import { measureFind } from './find.ts';
import { measureGrouped, measureOrdered } from './keyed.ts';
import { measureLatency } from './latency.ts';
import { measurePull } from './pull.ts';
import { measureReplay } from './replay.ts';
import { measureSlowHandlers } from './slow-handlers.ts';
import { measureSteps } from './steps.ts';
import type { Trial } from './trial.ts';

/** How many times faster Reprise should be than the peer named, or else than the best one. */
export interface Target {
  ratio: number;
  against?: 'bullmq' | 'graphile' | 'groupmq' | 'pg-boss';
}

export interface Workload {
  /** Less is better in `ms`; more is better in the others. */
  unit: 'attempts/s' | 'jobs/s' | 'steps/s' | 'ms';
  measure(trial: Trial): Promise<number>;
  targets: Partial<Record<Store, Target>>;
  /** The least ratio of Reprise's figure to its own figure on `drain`, which is judged if that is run too. */
  shareOfDrain?: number;
  /** How many jobs it has for each job of the other workloads. The default is 1. */
  scale?: number;
  /** The time that is added to each request to PostgreSQL or Redis. */
  roundTripMs?: number;
}

/** As on a hosted database, where Reprise should still be the fastest. */
function hosted(unit: Workload['unit'], measure: Workload['measure']): Workload {
  return { unit, measure, roundTripMs: 1, targets: { sqlite: { ratio: 1 }, postgres: { ratio: 1 } } };
}

function grouped(groups: number): Workload {
  const target = { ratio: 2, against: 'pg-boss' } as const;
  return {
    unit: 'jobs/s',
    measure: (trial) => measureGrouped(trial, groups),
    targets: { sqlite: target, postgres: target },
    shareOfDrain: 0.6,
  };
}

const catalog = {
  storm: {
    unit: 'attempts/s',
    measure: (trial) => measureAttempts(trial, { failures: 2, retries: 2 }),
    targets: { sqlite: { ratio: 9 }, postgres: { ratio: 5 } },
  },
  'dead-letter': {
    unit: 'jobs/s',
    measure: measureDeadLetter,
    targets: { sqlite: { ratio: 2 }, postgres: { ratio: 1.2 } },
  },
  drain: {
    unit: 'jobs/s',
    measure: (trial) => measureAttempts(trial, { failures: 0, retries: 0 }),
    targets: { sqlite: { ratio: 2.5 }, postgres: { ratio: 1.6 } },
  },
  add: {
    unit: 'jobs/s',
    measure: measureAdd,
    targets: { sqlite: { ratio: 2 }, postgres: { ratio: 1.3 } },
  },
  'bulk-add': {
    unit: 'jobs/s',
    measure: measureBulkAdd,
    targets: { sqlite: { ratio: 3 }, postgres: { ratio: 2 } },
  },
  deliver: {
    unit: 'jobs/s',
    measure: measureDeliver,
    targets: { sqlite: { ratio: 1.5 }, postgres: { ratio: 1.3 } },
  },
  'hosted-add': { ...hosted('jobs/s', measureAdd), scale: 0.2 },
  'hosted-drain': hosted('jobs/s', (trial) => measureAttempts(trial, { failures: 0, retries: 0 })),
  'hosted-storm': hosted('attempts/s', (trial) => measureAttempts(trial, { failures: 2, retries: 2 })),
  'slow-drain': hosted('jobs/s', (trial) => measureSlowHandlers(trial, 0)),
  'slow-storm': hosted('attempts/s', (trial) => measureSlowHandlers(trial, 2)),
  steps: {
    unit: 'steps/s',
    measure: measureSteps,
    targets: { sqlite: { ratio: 20 }, postgres: { ratio: 10 } },
  },
  pull: { unit: 'jobs/s', measure: measurePull, targets: {}, shareOfDrain: 0.5 },
  ordered: {
    unit: 'jobs/s',
    measure: measureOrdered,
    targets: { sqlite: { ratio: 2, against: 'groupmq' }, postgres: { ratio: 2, against: 'pg-boss' } },
    scale: 0.6,
  },
  'grouped-10': grouped(10),
  'grouped-1000': grouped(1000),
  // At the default size, this gives each group one job.
  'grouped-100000': { ...grouped(100_000), scale: 2 },
  latency: {
    unit: 'ms',
    measure: measureLatency,
    targets: { sqlite: { ratio: 2, against: 'bullmq' }, postgres: { ratio: 1, against: 'graphile' } },
  },
  find: {
    unit: 'ms',
    measure: measureFind,
    targets: { sqlite: { ratio: 20 }, postgres: { ratio: 10 } },
  },
  replay: {
    unit: 'ms',
    measure: measureReplay,
    targets: { sqlite: { ratio: 1, against: 'graphile' }, postgres: { ratio: 1, against: 'graphile' } },
  },
} satisfies Record<string, Workload>;

export type WorkloadName = keyof typeof catalog;

export const workloads: Record<WorkloadName, Workload> = catalog;
