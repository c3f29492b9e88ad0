import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { strict, validate } from '../core/validate.ts';
import { undiciTransport } from '../destinations/undici-transport.ts';
import { openDriver } from './open-driver.ts';
import { Reprise } from './reprise.ts';
import { type InstanceOptions, instanceOptionsShape, startEngine } from './start-engine.ts';

/** The options of `createReprise`. */
export interface RepriseOptions extends InstanceOptions {
  /** The path of a SQLite file, which is created if it is missing. Default: `reprise.db`. */
  database?: string;
  /** With false, jobs run only during `tick`. Default true. */
  background?: boolean;
}

const optionsSchema = strict({
  ...instanceOptionsShape,
  database: z.string().min(1).default('reprise.db'),
  background: z.boolean().default(true),
});

/** Opens a database, creating or upgrading its tables as needed. */
export async function createReprise(options: RepriseOptions = {}): Promise<Reprise> {
  const { database, background, ...rest } = validate(optionsSchema, options, 'options');
  const engine = await startEngine(rest, {
    driver: openDriver(database),
    background,
    maxRetriesVariable: process.env.DLQ_MAX_RETRIES,
    sleep,
    random: Math.random,
  });
  return new Reprise(engine, undiciTransport);
}
