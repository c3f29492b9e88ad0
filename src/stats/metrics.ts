import { Registry } from 'prom-client';
import type { Scope } from '../core/access/scope.ts';
import { OUTCOMES, STATUSES } from '../core/jobs/status.ts';
import { durationsUpTo } from '../core/stats/figures.ts';
import type { Engine } from '../engine/engine.ts';
import { describeQueues } from '../queues/queues.ts';
import { resolveScope } from '../store/queries/access/resolved-scope.ts';
import { readSchedules } from '../store/queries/schedules/schedules.ts';
import { readRollups, SPANS } from '../store/queries/stats/rollups.ts';

interface Sample {
  readonly labels: Record<string, string | number>;
  readonly value: number;
  readonly metricName?: string;
}

/** From 1 ms to about 17 minutes, each four times the one before. */
const BOUNDS_MS = Array.from({ length: 11 }, (_, index) => 4 ** index);

/**
 * Renders the metrics in Prometheus's text format. All values come from the database, so scraping any one process
 * covers the whole installation.
 */
export async function renderMetrics(engine: Engine, scope: Scope = {}): Promise<{ text: string; contentType: string }> {
  const { store } = engine.runtime;
  const queues = await describeQueues(engine, (await resolveScope(store, scope))?.names);
  const [rollups] = await readRollups(store, [{ kind: 'queue', span: SPANS.ever, from: 0 }]);
  const schedules = await readSchedules(store);
  const figures = new Map(rollups.map((rollup) => [rollup.queue, rollup.figures]));
  const registry = new Registry();

  function expose(
    type: string,
    name: string,
    help: string,
    samplesOf: (queue: (typeof queues)[number]) => Sample[],
  ): void {
    const values = queues.flatMap((queue) =>
      samplesOf(queue).map((sample) => ({ ...sample, labels: { queue: queue.name, ...sample.labels } })),
    );
    // prom-client's metric classes count events in this process, and cannot be set to totals from the database. So a
    // plain object with the values is registered instead.
    registry.registerMetric({ name, get: () => ({ name, help, type, values }) } as never);
  }
  const one = (value: number): Sample[] => [{ labels: {}, value }];

  expose('gauge', 'reprise_jobs', 'Jobs by status.', ({ counts }) =>
    STATUSES.map((status) => ({ labels: { status }, value: counts[status] })),
  );
  expose(
    'gauge',
    'reprise_oldest_due_age_seconds',
    'How long the oldest due job has waited to start.',
    ({ oldestDueAt }) => one(oldestDueAt ? (store.now() - oldestDueAt.getTime()) / 1000 : 0),
  );
  expose(
    'gauge',
    'reprise_held_jobs',
    'Due jobs kept back by a pause, a breaker, a bridge that is down or the lack of a worker.',
    ({ held }) => one(held?.count ?? 0),
  );
  expose('gauge', 'reprise_workers', 'Live processes that serve the queue.', ({ workers }) => one(workers));
  expose('gauge', 'reprise_queue_paused', '1 while the queue is paused.', ({ paused }) => one(Number(paused)));
  expose('gauge', 'reprise_breaker_open', '1 while the breaker is open or probing.', ({ breaker }) =>
    breaker ? one(Number(breaker.state !== 'closed')) : [],
  );
  expose('gauge', 'reprise_bridge_down', '1 while the bridge cannot reach its broker.', ({ bridge }) =>
    bridge ? one(Number(bridge.downSince !== null)) : [],
  );
  expose('gauge', 'reprise_schedule_suspended', '1 while the schedule is suspended after failed runs.', ({ name }) =>
    schedules
      .filter(({ queue }) => queue === name)
      .map((schedule) => ({ labels: { schedule: schedule.name }, value: Number(schedule.status === 'suspended') })),
  );
  expose('counter', 'reprise_attempts_total', 'Attempts by outcome.', ({ name }) =>
    OUTCOMES.map((outcome) => ({ labels: { outcome }, value: figures.get(name)?.[outcome] ?? 0 })),
  );
  expose('counter', 'reprise_dead_letters_total', 'Times that a job became pending.', ({ name }) =>
    one(figures.get(name)?.deadLetters ?? 0),
  );
  const durations = 'reprise_attempt_duration_seconds';
  expose('histogram', durations, 'How long attempts took.', ({ name }) => {
    const own = figures.get(name) ?? {};
    return [
      ...[...BOUNDS_MS, Infinity].map((ms) => ({
        metricName: `${durations}_bucket`,
        labels: { le: ms === Infinity ? '+Inf' : ms / 1000 },
        value: durationsUpTo(own, ms),
      })),
      { metricName: `${durations}_sum`, labels: {}, value: (own.ms ?? 0) / 1000 },
      { metricName: `${durations}_count`, labels: {}, value: durationsUpTo(own, Infinity) },
    ];
  });
  return { text: await registry.metrics(), contentType: registry.contentType };
}
