import type { Store } from '../servers/databases.ts';
import type { WorkloadName } from '../workloads/catalog.ts';
import type { Connect } from './connection.ts';

export interface System {
  /** A `reference` system is shown in parentheses for information, and Reprise's targets are never compared with it. */
  role: 'reprise' | 'peer' | 'reference';
  store: Store;
  /** Imported on demand, so that a run's process holds only the system it measures. */
  load(): Promise<{ connect: Connect }>;
  note?: string;
  /** The workloads it cannot run, each with the reason. */
  skips?: Partial<Record<WorkloadName, string>>;
  /** Set for a system that is made for one kind of work, and runs no other workload. */
  only?: readonly WorkloadName[];
}

const NO_STEPS = { steps: 'it stores no steps' };

const eachOf = (workloads: string[], reason: string) => Object.fromEntries(workloads.map((name) => [name, reason]));

const STORMS = ['storm', 'hosted-storm', 'slow-storm'];
const NO_SERVER = eachOf(['hosted-add', 'hosted-drain', 'hosted-storm'], 'it has no server');

const KEYED = ['ordered', 'grouped-10', 'grouped-1000', 'grouped-100000'] as const;
const NO_KEYS = eachOf([...KEYED], 'it is not set up for groups or order keys');

const catalog = {
  'reprise-sqlite': { role: 'reprise', store: 'sqlite', load: () => import('./reprise.ts'), skips: NO_SERVER },
  'reprise-postgres': { role: 'reprise', store: 'postgres', load: () => import('./reprise.ts') },
  bullmq: { role: 'peer', store: 'redis', load: () => import('./bullmq.ts'), skips: { ...NO_STEPS, ...NO_KEYS } },
  'pg-boss': { role: 'peer', store: 'postgres', load: () => import('./pg-boss.ts'), skips: NO_STEPS },
  graphile: {
    role: 'peer',
    store: 'postgres',
    load: () => import('./graphile.ts'),
    note: 'deletes a job on success',
    skips: { ...NO_STEPS, ...NO_KEYS, ...eachOf(STORMS, 'its backoff is fixed') },
  },
  groupmq: {
    role: 'peer',
    store: 'redis',
    load: () => import('./groupmq.ts'),
    note: 'deletes a job on success, and runs one job of a group at a time',
    only: KEYED,
  },
  dbos: { role: 'peer', store: 'postgres', load: () => import('./dbos.ts'), only: ['steps'] },
  'openworkflow-sqlite': { role: 'peer', store: 'sqlite', load: () => import('./openworkflow.ts'), only: ['steps'] },
  'openworkflow-postgres': {
    role: 'peer',
    store: 'postgres',
    load: () => import('./openworkflow.ts'),
    only: ['steps'],
  },
  plainjob: {
    role: 'reference',
    store: 'sqlite',
    load: () => import('./plainjob.ts'),
    note: 'without sync, so in parentheses and never the best peer',
    skips: {
      ...NO_STEPS,
      ...NO_KEYS,
      ...NO_SERVER,
      ...eachOf(STORMS, 'it has no such feature'),
      ...eachOf(['deliver', 'slow-drain'], 'a worker runs one job at a time'),
      latency: 'it only polls',
      find: 'it has no such feature',
      replay: 'it has no such feature',
    },
  },
} satisfies Record<string, System>;

export type SystemName = keyof typeof catalog;

export const systems: Record<SystemName, System> = catalog;

export function canRun(system: SystemName, workload: WorkloadName): boolean {
  const { role, skips, only } = systems[system];
  // No peer hands out jobs over HTTP.
  if (workload === 'pull') return role === 'reprise';
  return !skips?.[workload] && (only?.includes(workload) ?? true);
}
