import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { NODE_PLATFORM } from '../../src/destinations/node/node-platform.ts';
import { type Counts, createReprise, type Job, RepriseError, type RepriseOptions } from '../../src/index.ts';
import { Reprise } from '../../src/library/reprise.ts';
import { type InstanceOptions, startEngine } from '../../src/library/start-engine.ts';
import type { Driver } from '../../src/store/driver.ts';
import type { Row } from '../../src/store/statement.ts';
import type { TestClock } from '../../src/testing/test-clock.ts';
import type { TestDatabase, TestStore } from './stores.ts';
import { waitFor } from './wait-for.ts';

/** One list of statements on its way to the database. */
export interface Query {
  /** What it does. An idle worker's claim shares the transaction of an add, which is then both. */
  readonly kinds: readonly ('add' | 'claim' | 'renewal' | 'outcome')[];
  /** The values of its input rows. */
  readonly values: readonly unknown[];
  run(): Promise<Row[][]>;
}

/** Stands between an instance and its database: it may run a query, delay it or refuse it. */
export type Interceptor = (query: Query) => Promise<Row[][]>;

const KINDS = [
  ['add', 'addJobs'],
  ['claim', 'claimJobs'],
  ['renewal', 'renewLeases'],
  ['outcome', 'insertAttempts'],
] as const;

function closedAfterTest(reprise: Reprise) {
  onTestFinished(() => reprise.close({ grace: 0 }));
  return reprise;
}

/** An instance on the real clock, closed when the test ends. */
export async function openReprise(database: string, options: RepriseOptions = {}) {
  return closedAfterTest(await createReprise({ ...options, database }));
}

/** `openReprise` on a new database. */
export async function openFresh(store: TestStore<string>, options: RepriseOptions = {}) {
  const { database } = await store.create();
  return { database, reprise: await openReprise(database, options) };
}

/** An instance whose every query passes through `intercept`, and the background errors that it has reported. */
export async function openIntercepted(db: TestDatabase, intercept: Interceptor, options: InstanceOptions<number> = {}) {
  const real = db.driver();
  const driver: Driver = {
    ...real,
    run(mode, statements) {
      const kinds = KINDS.filter(([, wanted]) => statements.some(({ name }) => name === wanted)).map(([kind]) => kind);
      const values = statements.flatMap(({ input = [] }) => input.flatMap((column) => column.values));
      return intercept({ kinds, values, run: () => real.run(mode, statements) });
    },
  };
  const host = {
    driver,
    background: true,
    maxRetriesVariable: undefined,
    sleep,
    random: Math.random,
    process: { host: 'test', pid: process.pid },
  };
  const engine = await startEngine(options, host);
  const reprise = closedAfterTest(new Reprise(engine, NODE_PLATFORM));
  const errors: unknown[] = [];
  reprise.on('error', (error) => errors.push(error));
  return { reprise, errors };
}

/** `openIntercepted` with real timers, on a database clock that only the test moves. No lease lapses by itself. */
export function openOnClock(
  db: TestDatabase,
  clock: TestClock,
  options: InstanceOptions<number>,
  intercept: Interceptor = ({ run }) => run(),
) {
  return openIntercepted({ ...db, driver: () => db.driver(clock.now) }, intercept, options);
}

/** What a driver answers while its database is down. */
export function outage(): Promise<never> {
  return Promise.reject(new RepriseError('unavailable', 'The database is unavailable.'));
}

/** A promise that the test settles. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A handler that runs until it is aborted. */
export function untilAborted({ signal }: Job) {
  return sleep(600_000, undefined, { signal });
}

export function numbers(length: number) {
  return Array.from({ length }, (_, index) => index);
}

/** Waits for a job to have these fields, and gives it. */
export function waitForJob(reprise: Reprise, id: string, fields: object) {
  return waitFor(async () => {
    const job = await reprise.job(id);
    expect(job).toMatchObject(fields);
    return job as NonNullable<typeof job>;
  });
}

export function waitForCounts(reprise: Reprise, counts: Partial<Counts>, queue?: string) {
  return waitFor(async () => expect(await reprise.dlq.stats({ queue })).toMatchObject(counts));
}

/** A `history` to match, by the outcomes of its attempts. */
export function historyOf(...outcomes: string[]) {
  return outcomes.map((outcome) => ({ outcome }));
}
