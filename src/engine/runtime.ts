import type { Redactor } from '../core/access/redactor.ts';
import type { FailureReader } from '../core/jobs/failure-reader.ts';
import type { Store } from '../store/store.ts';
import type { Events } from './events.ts';
import type { MiddlewareStack } from './jobs/middleware-stack.ts';
import type { ProgressWriter } from './jobs/progress-writer.ts';
import type { QueueRegistry } from './queues/queue-registry.ts';

/** What every part of one Reprise instance shares. */
export interface Runtime {
  readonly store: Store;
  readonly queues: QueueRegistry;
  readonly events: Events;
  readonly middleware: MiddlewareStack;
  readonly progress: ProgressWriter;
  readonly redactor: Redactor;
  readonly failures: FailureReader;
  readonly installationId: string;
  /** The address of the panel, for links in notifications. */
  readonly publicUrl: string | undefined;
  /** How long audit records are kept. Undefined keeps them for ever. */
  readonly auditRetentionMs: number | undefined;
  /** How this process appears in the list of workers. */
  readonly process: { readonly host: string; readonly pid: number };
  /** The most memory that the JavaScript heap may take. */
  readonly heapBytes: number;
  /** Waits on the database's clock. */
  sleep(ms: number): Promise<void>;
  /** Returns a random number from 0 up to 1, for example for the jitter of retries. */
  random(): number;
}
