import { z } from 'zod';
import { type Duration, duration } from '../core/duration.ts';
import { strict, validate } from '../core/validate.ts';
import { NODE_PLATFORM } from '../destinations/node/node-platform.ts';
import type { Engine } from '../engine/engine.ts';
import { type DatabaseOptions, databaseSchema, openDriver, schemaNameSchema } from '../library/open-driver.ts';
import { INSIDE, Reprise } from '../library/reprise.ts';
import { type InstanceOptions, instanceOptionsShape, startEngine } from '../library/start-engine.ts';
import type { Driver } from '../store/driver.ts';
import { TestClock } from './test-clock.ts';

/** The options of `createTestReprise`. The database is in memory unless one is given. */
export interface TestOptions extends InstanceOptions, DatabaseOptions {
  /** Default: a clock of its own, which starts at the present. */
  clock?: TestClock | undefined;
}

const optionsSchema = strict({
  ...instanceOptionsShape,
  database: databaseSchema.default(':memory:'),
  schema: schemaNameSchema,
  clock: z.instanceof(TestClock).default(() => new TestClock()),
});

/** The real engine, on a clock that a test moves. Jobs run only during `drain` and `advance`, and waits have no jitter. */
export class TestReprise extends Reprise {
  readonly clock: TestClock;

  constructor(engine: Engine, clock: TestClock) {
    super(engine, NODE_PLATFORM);
    this.clock = clock;
  }

  /** Runs every job that is due, and waits for the outcomes. */
  drain(): Promise<void> {
    return this.advance(0);
  }

  /** Moves the clock forward. Whenever a job becomes due on the way, the clock stops there and the job runs. */
  async advance(by: Duration): Promise<void> {
    const { clock } = this;
    const { engine } = this[INSIDE];
    const end = clock.now() + validate(duration, by, 'duration');
    for (;;) {
      const { jobAt, pacedAt } = await engine.runDue(Infinity);
      if (clock.now() >= end) break;
      clock.skip(Math.max(0, Math.min(jobAt, pacedAt, end) - clock.now()));
    }
    await engine.endRound(0);
  }
}

/** An instance for tests: in memory, with a clock to advance. */
export async function createTestReprise(options: TestOptions = {}): Promise<TestReprise> {
  const { database, schema, clock, ...rest } = validate(optionsSchema, options, 'options');
  return startTestReprise(await openDriver({ database, schema }, clock.now), clock, rest);
}

/** A test instance on any driver that reads `clock`. */
export async function startTestReprise(
  driver: Driver,
  clock: TestClock,
  options: InstanceOptions<number>,
): Promise<TestReprise> {
  const engine = await startEngine(options, {
    driver,
    background: false,
    process: { host: 'test', pid: process.pid },
    maxRetriesVariable: process.env.DLQ_MAX_RETRIES,
    sleep: async (ms) => clock.skip(ms),
    random: () => 0.5,
  });
  return new TestReprise(engine, clock);
}
