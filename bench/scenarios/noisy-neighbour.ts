import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Counter } from '../counter.ts';
import type { AnalyticsEvent } from '../generate-events.ts';
import type { Settings } from '../systems/connection.ts';
import { load, type Trial } from '../workloads/trial.ts';
import type { Figures, Finding } from './catalog.ts';

const SETTINGS: Partial<Settings> = { byUser: 'groups', retries: 3, waitsMs: [1000, 5000, 15_000] };
const QUIET_TENANTS = 50;
const SAMPLES = 500;
const ADD_EVERY_MS = 10;

/** How long a healthy tenant's receiver takes to answer. */
const HANDLER_MS = 5;

/**
 * The 99th percentile of quiet tenants' times from add to start: first alone, and then beside a tenant that has all of
 * the trial's jobs waiting, one whose jobs all fail, and one whose jobs never end.
 */
export async function measureNoisyNeighbour(trial: Trial): Promise<Figures> {
  const { jobs, events } = trial;
  const alone = await sampleQuietTenants(trial);
  const eventsOf = (user_id: string): AnalyticsEvent[] => events.map((event) => ({ ...event, user_id }));
  const flood = eventsOf('flood');
  const noise = Array.from({ length: jobs }, (_, index) => flood[index % flood.length] as AnalyticsEvent);
  await load({ ...trial, events: [...noise, ...eventsOf('down'), ...eventsOf('hangs')] }, SETTINGS);
  const beside = await sampleQuietTenants(trial, ['flood', 'down', 'hangs']);
  return { 'p99 alone (ms)': alone.p99, 'p99 beside them (ms)': beside.p99, 'jobs of the flood done': beside.flooded };
}

export function judgeNoisyNeighbour(own: Figures): Finding[] {
  const { 'p99 alone (ms)': alone = 0, 'p99 beside them (ms)': beside = Infinity } = own;
  return [{ target: 'at most 3× the p99 alone, or 50 ms', met: beside <= Math.max(3 * alone, 50) }];
}

/** Starts a worker, waits until each of the `noisy` tenants has had a job, and then adds at an even pace. */
async function sampleQuietTenants(trial: Trial, noisy: string[] = []): Promise<{ p99: number; flooded: number }> {
  await using connection = await trial.connect(SETTINGS);
  const hanging = Promise.withResolvers<void>();
  const addedAt = new Map<string, number>();
  const latencies: number[] = [];
  const started = new Counter();
  const calls = new Map<string, number>();
  const handler = async ({ user_id: tenant, message_id: id }: AnalyticsEvent): Promise<void> => {
    calls.set(tenant, (calls.get(tenant) ?? 0) + 1);
    if (tenant === 'hangs') return hanging.promise;
    if (!noisy.includes(tenant)) {
      latencies.push(performance.now() - (addedAt.get(id) ?? Number.NaN));
      started.add();
    }
    await sleep(HANDLER_MS);
    if (tenant === 'down') throw new Error('The upstream service is unavailable');
  };
  await (await connection.prepareWorker({ handler })).start();
  while (!noisy.every((tenant) => calls.has(tenant))) await sleep(ADD_EVERY_MS);

  const adds: Promise<unknown>[] = [];
  for (const [index, event] of trial.events.slice(0, SAMPLES).entries()) {
    await sleep(ADD_EVERY_MS);
    addedAt.set(event.message_id, performance.now());
    adds.push(connection.add({ ...event, user_id: `quiet-${index % QUIET_TENANTS}` }));
  }
  await Promise.all([...adds, started.reached(adds.length)]);
  hanging.resolve();
  assert.equal(latencies.length, adds.length);
  const p99 = latencies.sort((a, b) => a - b)[Math.ceil(0.99 * latencies.length) - 1] as number;
  return { p99, flooded: calls.get('flood') ?? 0 };
}
