import type { SystemName } from '../systems/catalog.ts';
import type { Trial } from '../workloads/trial.ts';
import { judgeBridge, measureBridge } from './bridge.ts';
import { judgeHttpAdd, measureHttpAdd } from './http-add.ts';
import { judgeNoisyNeighbour, measureNoisyNeighbour } from './noisy-neighbour.ts';
import { judgeOutage, measureOutage } from './outage.ts';
import { judgeRateLimit, measureRateLimit } from './rate-limit.ts';
import { judgeTriage, measureTriage } from './triage.ts';

/** What one run measured, by column heading. */
export type Figures = Record<string, number>;

/** A target in words, and whether it holds. */
export interface Finding {
  target: string;
  met: boolean;
}

/**
 * A scenario measures behaviour rather than speed. It produces several figures, which are compared with fixed targets.
 */
export interface Scenario {
  systems: SystemName[];
  /** The number of jobs, unless `--jobs` gives another. */
  jobs: { full: number; smoke: number };
  /** Set if it needs only so many different events. */
  mostEvents?: number;
  measure(trial: Trial): Promise<Figures>;
  /** Compares Reprise's medians with its targets. `peer` is undefined if no other system was run. */
  judge(own: Figures, peer: Figures | undefined): Finding[];
}

const catalog = {
  outage: {
    systems: ['reprise-sqlite', 'reprise-postgres', 'bullmq'],
    jobs: { full: 10_000, smoke: 20 },
    measure: measureOutage,
    judge: judgeOutage,
  },
  'rate-limit': {
    systems: ['reprise-sqlite', 'reprise-postgres'],
    jobs: { full: 2000, smoke: 30 },
    measure: measureRateLimit,
    judge: judgeRateLimit,
  },
  'http-add': {
    systems: ['reprise-sqlite', 'reprise-postgres'],
    jobs: { full: 1, smoke: 1 },
    measure: measureHttpAdd,
    judge: judgeHttpAdd,
  },
  'noisy-neighbour': {
    systems: ['reprise-sqlite', 'reprise-postgres'],
    jobs: { full: 1_000_000, smoke: 50 },
    mostEvents: 10_000,
    measure: measureNoisyNeighbour,
    judge: judgeNoisyNeighbour,
  },
  triage: {
    systems: ['reprise-sqlite', 'reprise-postgres', 'pg-boss'],
    jobs: { full: 200_000, smoke: 100 },
    measure: measureTriage,
    judge: judgeTriage,
  },
  bridge: {
    systems: ['reprise-sqlite', 'reprise-postgres'],
    jobs: { full: 80_000, smoke: 100 },
    measure: measureBridge,
    judge: judgeBridge,
  },
} satisfies Record<string, Scenario>;

export type ScenarioName = keyof typeof catalog;

export const scenarios: Record<ScenarioName, Scenario> = catalog;

export function isScenario(name: string): name is ScenarioName {
  return Object.hasOwn(scenarios, name);
}
