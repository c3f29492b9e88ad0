import { z } from 'zod';
import { Redactor } from '../core/access/redactor.ts';
import { httpUrlSchema } from '../core/destinations/webhook-options.ts';
import { duration } from '../core/duration.ts';
import { FailureReader } from '../core/jobs/failure-reader.ts';
import { readDefaultMaxRetries } from '../core/jobs/retry-policy.ts';
import { type QueueDefaults, queueDefaultsShape } from '../core/queues/queue-options.ts';
import { Engine, type QueryBudget } from '../engine/engine.ts';
import { Events } from '../engine/events.ts';
import { MiddlewareStack } from '../engine/jobs/middleware-stack.ts';
import { ProgressWriter } from '../engine/jobs/progress-writer.ts';
import { QueueRegistry } from '../engine/queues/queue-registry.ts';
import type { Runtime } from '../engine/runtime.ts';
import type { Driver } from '../store/driver.ts';
import { migrate } from '../store/migrate.ts';
import { readInstallationId } from '../store/queries/installation.ts';
import { Store } from '../store/store.ts';

/** The options of an instance on any database. */
export interface InstanceOptions<D = string | number> extends QueueDefaults<D> {
  /**
   * Values to mask wherever they appear in an error, a log line or a result. The secrets of destinations are always
   * masked.
   */
  secrets?: readonly string[] | undefined;
  /** The address at which people open the panel. Notifications link to it. */
  publicUrl?: string | undefined;
  /** How long audit records are kept. Default: for ever. */
  auditRetention?: D | undefined;
}

export const instanceOptionsShape = {
  ...queueDefaultsShape(duration),
  secrets: z.array(z.string()).optional(),
  publicUrl: httpUrlSchema.optional(),
  auditRetention: duration.optional(),
};

/** What differs between the places where an instance runs. */
export interface Host extends Pick<Runtime, 'sleep' | 'random' | 'process'> {
  readonly driver: Driver;
  readonly background: boolean;
  /** The value of `DLQ_MAX_RETRIES`. */
  readonly maxRetriesVariable: string | undefined;
  /** Default 1 GiB. */
  readonly heapBytes?: number;
  readonly queryBudget?: QueryBudget;
  /** Replaces the default read of the installation's id, so that a host can read its own settings in the same query. */
  readonly readInstallationId?: (store: Store) => Promise<string>;
}

/** Migrates the database and starts an engine on it. */
export async function startEngine(
  { secrets = [], publicUrl, auditRetention, ...defaults }: InstanceOptions<number>,
  host: Host,
): Promise<Engine> {
  const store = new Store(host.driver);
  try {
    const queues = new QueueRegistry(store, defaults, readDefaultMaxRetries(host.maxRetriesVariable));
    await migrate(store);
    const redactor = new Redactor();
    redactor.add(secrets);
    const events = new Events(redactor);
    const runtime: Runtime = {
      store,
      queues,
      redactor,
      events,
      middleware: new MiddlewareStack(),
      progress: new ProgressWriter(store, redactor, host.queryBudget !== undefined, events.report),
      failures: new FailureReader(redactor),
      installationId: await (host.readInstallationId ?? readInstallationId)(store),
      publicUrl,
      auditRetentionMs: auditRetention,
      process: host.process,
      heapBytes: host.heapBytes ?? 2 ** 30,
      sleep: host.sleep,
      random: host.random,
    };
    return new Engine(runtime, host.background, host.queryBudget);
  } catch (error) {
    await store.close();
    throw error;
  }
}
