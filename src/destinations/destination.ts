import type { Handler } from '../engine/job.ts';

/** A ready-made way to run a queue's jobs. */
export interface Destination {
  readonly deliver: Handler;
  /** Frees its connections, once no job is running. */
  close(): Promise<void>;
}
