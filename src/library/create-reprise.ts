import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import { z } from 'zod';
import { strict, validate } from '../core/validate.ts';
import { NODE_PLATFORM } from '../destinations/node/node-platform.ts';
import { secretsOfProxies } from '../destinations/node/proxy.ts';
import {
  type DatabaseOptions,
  databaseSchema,
  openDriver,
  schemaNameSchema,
  secretsOfDatabase,
} from './open-driver.ts';
import { Reprise } from './reprise.ts';
import { type InstanceOptions, instanceOptionsShape, startEngine } from './start-engine.ts';

/** The options of `createReprise`. */
export interface RepriseOptions extends InstanceOptions, DatabaseOptions {
  /** With false, jobs run only during `tick`. Default true. */
  background?: boolean | undefined;
  /** With false, a queue's destination is declared but not delivered from this process. Default true. */
  workers?: boolean | undefined;
}

const optionsSchema = strict({
  ...instanceOptionsShape,
  database: databaseSchema.optional(),
  schema: schemaNameSchema,
  workers: z.boolean().default(true),
  background: z.boolean().default(true),
});

/** Opens a database, creating or upgrading its tables as needed. */
export async function createReprise(options: RepriseOptions = {}): Promise<Reprise> {
  const {
    database,
    schema,
    background,
    workers,
    secrets = [],
    ...defaults
  } = validate(optionsSchema, options, 'options');
  const engine = await startEngine(
    { ...defaults, secrets: [...secrets, ...secretsOfDatabase(database), ...secretsOfProxies(process.env)] },
    {
      driver: await openDriver({ database, schema }),
      process: { host: hostname(), pid: process.pid },
      heapBytes: getHeapStatistics().heap_size_limit,
      background,
      maxRetriesVariable: process.env.DLQ_MAX_RETRIES,
      sleep,
      random: Math.random,
    },
  );
  return new Reprise(engine, NODE_PLATFORM, workers);
}
