import { type Fate, LEASE_MS, MAX_RETRIES } from './workload.ts';

export const RUN_QUEUE = 'scheduled';
export const CHANNEL = 'ops';

/** The schedules' names, by where they are defined. */
export const SCHEDULES = { file: ['file-1', 'file-2'], api: ['api-1', 'api-2'] } as const;
export const SCHEDULE_NAMES: readonly string[] = [...SCHEDULES.file, ...SCHEDULES.api];

/** The options of a schedule that are spelt the same in the file and in the API. */
export function scheduleOptionsOf(schedule: string): object {
  return { queue: RUN_QUEUE, cron: '* * * * * *', payload: { schedule }, retries: MAX_RETRIES, notify: [CHANNEL] };
}

/** How the receiver treats a job, and how long it holds its first delivery. */
export interface Treatment {
  readonly fate: Fate;
  readonly holdMs: number;
}

/**
 * How the receiver treats each schedule's runs, in order. The first run fails and lasts longer than one tick, so that
 * even the shortest chaos run has a failed run and a skipped tick.
 */
export const RUN_TREATMENTS: readonly Treatment[] = [
  { fate: 'mended', holdMs: 0.6 * LEASE_MS },
  { fate: 'fine', holdMs: 300 },
  { fate: 'broken', holdMs: 100 },
  { fate: 'rejected', holdMs: 300 },
  { fate: 'flaky', holdMs: 100 },
  { fate: 'mended', holdMs: 100 },
  { fate: 'fine', holdMs: 600 },
];

/**
 * How long the receiver delays its answer to a run's later deliveries. Without a delay, a replay that wrongly ran
 * beside another run would rarely be seen to overlap it.
 */
export const LATER_HOLD_MS = 100;
