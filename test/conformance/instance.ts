import { expect, onTestFinished } from 'vitest';
import { INSIDE } from '../../src/library/reprise.ts';
import type { InstanceOptions } from '../../src/library/start-engine.ts';
import type { Driver } from '../../src/store/driver.ts';
import { TestClock } from '../../src/testing/test-clock.ts';
import { startTestReprise } from '../../src/testing/test-reprise.ts';
import type { TestDatabase, TestStore } from '../support/stores.ts';
import { ManualWorker } from './manual-worker.ts';

export const START = Date.parse('2026-03-01T00:00:00Z');
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

type Options = InstanceOptions<number> & { wrap?: (driver: Driver) => Driver };

async function connect(database: TestDatabase, clock: TestClock, { wrap = (driver) => driver, ...options }: Options) {
  const reprise = await startTestReprise(wrap(database.driver(clock.now)), clock, options);
  const backgroundErrors: unknown[] = [];
  reprise.on('error', (error) => backgroundErrors.push(error));
  onTestFinished(async () => {
    await reprise.close();
    expect(backgroundErrors).toEqual([]);
  });
  const { engine } = reprise[INSIDE];
  return {
    reprise,
    clock,
    engine,
    backgroundErrors,
    dlq: reprise.dlq,
    worker: new ManualWorker(engine.runtime),
    /** Another process on the same database and clock. */
    another: (others: Options = {}) => connect(database, clock, others),
  };
}

/** The real engine on an empty database and a test clock. An error in its background fails the test. */
export async function openInstance(store: TestStore, options: Options = {}) {
  return connect(await store.create(), new TestClock(new Date(START)), options);
}

export type Instance = Awaited<ReturnType<typeof openInstance>>;

export function range(length: number) {
  return Array.from({ length }, (_, index) => index);
}

export function idsOf(items: readonly { id: string }[]) {
  return items.map(({ id }) => id);
}

/** A matcher for a `RepriseError` with this code. */
export function refusal(code: string, details?: object) {
  return { name: 'RepriseError', code, ...(details && { details }) };
}
