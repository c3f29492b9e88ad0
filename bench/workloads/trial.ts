import assert from 'node:assert/strict';
import type { AnalyticsEvent } from '../generate-events.ts';
import type { Connection, Counts, Settings, Task } from '../systems/connection.ts';

/** What a workload is given: its jobs, and one system on an empty database. */
export interface Trial {
  /** As many as `jobs`, unless a scenario asks for fewer and repeats them. */
  events: AnalyticsEvent[];
  jobs: number;
  /** The name of the system and its database, for other processes to open. */
  system: string;
  database: string;
  /** Whether to cut every wait short. */
  smoke: boolean;
  connect(settings?: Partial<Settings>): Promise<Connection>;
}

const JOBS_PER_CALL = 1000;

/** Adds the trial's jobs, 1,000 a call. Resolves with the milliseconds that took. */
export async function load({ events, connect }: Trial, settings?: Partial<Settings>): Promise<number> {
  await using connection = await connect(settings);
  const startedAt = performance.now();
  for (let first = 0; first < events.length; first += JOBS_PER_CALL) {
    await connection.addMany(events.slice(first, first + JOBS_PER_CALL));
  }
  return performance.now() - startedAt;
}

/** Adds the jobs, and then runs them all. Resolves with the milliseconds from the worker's start to the last commit. */
export async function loadAndWork(trial: Trial, task: Task, settings?: Partial<Settings>): Promise<number> {
  await load(trial, settings);
  await using connection = await trial.connect(settings);
  const worker = await connection.prepareWorker(task);
  const startedAt = performance.now();
  await worker.start();
  return (await worker.settled(trial.events.length)) - startedAt;
}

/** Throws unless the database holds exactly these jobs. A new connection sees only what was committed. */
export async function checkCounts(trial: Trial, expected: Partial<Counts>): Promise<void> {
  await using connection = await trial.connect();
  assert.deepEqual(await connection.counts(), { unfinished: 0, succeeded: 0, dead: 0, ...expected });
}

export function perSecond(count: number, milliseconds: number): number {
  return (count * 1000) / milliseconds;
}
