import { RepriseError } from '../core/reprise-error.ts';
import type { Engine } from '../engine/engine.ts';
import { Reprise } from '../library/reprise.ts';
import { startEngine } from '../library/start-engine.ts';
import { d1Driver } from '../store/d1/d1-driver.ts';
import { sharingDriver } from '../store/d1/sharing-driver.ts';
import { type Memory, type Runs, readMemory } from '../store/d1/worker-queries.ts';
import { readInstallationId } from '../store/queries/installation.ts';
import { fetchTransport } from './fetch-transport.ts';
import { Publisher } from './publisher.ts';
import { createQueryBudget } from './query-budget.ts';
import { QueryMeter } from './query-meter.ts';
import type { WorkerSettings } from './worker-options.ts';

const WORKER_MEMORY_BYTES = 128 * 1024 * 1024;

/** One invocation's own instance. A Worker may share no connection, promise or timer between invocations. */
export interface Invocation {
  readonly reprise: Reprise;
  readonly engine: Engine;
  readonly queries: QueryMeter;
  readonly settings: WorkerSettings;
  /** Null before the first scheduled run. */
  readonly runs: Runs | null;
}

/** Opens an instance, runs the user's `declare` function, calls `work`, and closes the instance. */
export async function invoke<Result>(
  settings: WorkerSettings,
  env: unknown,
  work: (invocation: Invocation) => Promise<Result>,
): Promise<Result> {
  const { database, assets: _, adminToken, plan: __, limits, declare, schedules, now, ...options } = settings;
  const queries = new QueryMeter(database, limits.queries);
  const publisher = new Publisher(sharingDriver(d1Driver(queries.binding, now)));
  let memory: Memory = {};
  const engine: Engine = await startEngine(
    { ...options, secrets: [...(options.secrets ?? []), adminToken ?? ''] },
    {
      driver: publisher.driver,
      background: false,
      process: { host: 'cloudflare', pid: 0 },
      heapBytes: WORKER_MEMORY_BYTES,
      maxRetriesVariable: Object(env).DLQ_MAX_RETRIES?.toString(),
      sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
      random: Math.random,
      queryBudget: createQueryBudget(queries, () => engine.runtime.store),
      async readInstallationId(store) {
        memory = await readMemory(store);
        return memory.installation ?? readInstallationId(store);
      },
    },
  );
  const reprise = new Reprise(engine, { openTransport: fetchTransport });
  try {
    const returned: unknown = declare(reprise);
    if (returned instanceof Promise)
      throw new RepriseError('invalid_input', 'declare must not be async. Give schedules in the option "schedules".');
    await publisher.publish(engine.runtime, schedules ?? {}, memory.declarations);
    return await work({ reprise, engine, queries, settings, runs: JSON.parse(memory.runs ?? 'null') });
  } finally {
    await reprise.close();
  }
}
