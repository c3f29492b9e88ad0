import type { Reprise } from 'reprise-queue';
import type { AnalyticsEvent } from '../generate-events.ts';

export const QUEUE = 'events';

/** Requests in flight to the receiver, for every system. */
export const DELIVERY_CONCURRENCY = 64;

/** Jobs of stored steps that run at once, for every system. */
export const STEP_CONCURRENCY = 100;

export interface Settings {
  /** Makes each job call its handler once in each of these steps, which store a small result. */
  steps?: readonly string[];
  /** Uses each event's `user_id` as its order key, or as its group. */
  byUser?: 'order' | 'groups';
  /** Retries after the first attempt, each without a wait unless `waitsMs` gives one. */
  retries: number;
  /** Jobs that one process runs at once, where handlers are slow. */
  concurrency?: number;
  /** Only Reprise and BullMQ take it. */
  waitsMs?: number[];
  /** Replaces Reprise's default, for a smoke run. */
  breakerCooldownMs?: number;
  /** What a peer's settings should favour. Reprise ignores it and stays on its defaults. */
  tuning: 'throughput' | 'latency';
}

/** `attempt` counts from 1. */
export type Handler = (event: AnalyticsEvent, attempt: number) => Promise<void>;

/** What a worker does with each job: call a function, or POST the payload. */
export type Task = { handler: Handler } | { url: string };

export interface Worker {
  start(): Promise<void>;
  /** Resolves with the `performance.now()` at which `jobs` jobs had a final outcome committed. */
  settled(jobs: number): Promise<number>;
}

/** Jobs in the database, by where they stand. */
export interface Counts {
  unfinished: number;
  succeeded: number;
  dead: number;
}

/** One system, connected to one queue. Disposal stops its worker and disconnects. */
export interface Connection extends AsyncDisposable {
  add(event: AnalyticsEvent): Promise<unknown>;
  addMany(events: AnalyticsEvent[]): Promise<unknown>;
  /** Does whatever can be done before the clock starts, but takes no job. */
  prepareWorker(task: Task): Promise<Worker>;
  counts(): Promise<Counts>;
  /** How many steps are stored as done. */
  storedSteps?(): Promise<number>;
  /** Fetches every dead letter with this `message_id`, and says how many there are. */
  find?(messageId: string): Promise<number>;
  /** Fetches every dead letter with this value at this path of its payload, and says how many there are. */
  findBy?(path: string[], value: string | number): Promise<number>;
  /** Only from Reprise, for the work that no peer can do. */
  reprise?: Reprise;
  /** Puts all `count` dead letters back on the queue. */
  replay?(count: number): Promise<unknown>;
}

export type Connect = (database: string, settings: Settings) => Promise<Connection>;
