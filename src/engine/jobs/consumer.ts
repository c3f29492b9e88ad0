import type { QueueLeaser } from './queue-leaser.ts';

/** What takes a queue's jobs in this process: a worker with a handler, or the claims of pull workers. */
export interface Consumer {
  readonly runner: QueueLeaser;
  /** Whether the latest claim threw. */
  readonly failing: boolean;
  readonly hasFreeSlot: boolean;
  /** Whether it has a free slot and knows of no job to run in it. */
  readonly idle: boolean;
  /** Whether waking it does nothing, because no pull worker is asking for jobs. */
  readonly isUnattended?: boolean;
  /** Tells it that there is something to claim. */
  wake(what: 'jobs' | 'suspect'): void;
  /** Tells it when the rate limit or the breaker will allow a job. */
  wakeAt(time: number, what: 'jobs' | 'suspect'): void;
}
