import type { Dispatcher } from './jobs/dispatcher.ts';
import type { QueueWorker } from './jobs/queue-worker.ts';
import type { WorkerServices } from './jobs/worker-services.ts';
import type { Upkeep } from './upkeep.ts';

/** The parts of an engine, for code that decides itself when to claim jobs and do upkeep, as a Cloudflare Worker does. */
export interface Parts {
  readonly workers: ReadonlyMap<string, QueueWorker>;
  readonly services: WorkerServices;
  readonly dispatcher: Dispatcher;
  readonly upkeep: Upkeep;
}
