import type { z } from 'zod';
import { includesQueue, type Scope } from '../core/access/scope.ts';
import { addFigures, type Figures } from '../core/stats/figures.ts';
import { type Insights, type insightsRequestSchema, measuresOf } from '../core/stats/insights-view.ts';
import { type Rollup, readRollups, SPANS } from '../store/queries/stats/rollups.ts';
import type { Store } from '../store/store.ts';

type Request = z.output<typeof insightsRequestSchema>;

/** For each range: the rollups that it reads, how many of them make a point, and how many points it has. */
const RANGES: Record<Request['range'], { span: number; perPoint: number; points: number }> = {
  '1h': { span: SPANS.minute, perPoint: 1, points: 60 },
  '6h': { span: SPANS.minute, perPoint: 5, points: 72 },
  '24h': { span: SPANS.hour, perPoint: 1, points: 24 },
  '7d': { span: SPANS.hour, perPoint: 3, points: 56 },
  '30d': { span: SPANS.day, perPoint: 1, points: 30 },
};

const MAX_STEPS = 100;

/**
 * Throughput, error and recovery rates and durations. It reads only rollups (stored sums for each minute, hour and
 * day), so its cost does not grow with the number of jobs.
 */
export async function readInsights(
  store: Store,
  { range, queue, step }: Request,
  scope: Scope = {},
): Promise<Insights> {
  const { span, perPoint, points } = RANGES[range];
  const intervalMs = span * perPoint;
  const now = store.now();
  const from = now - (now % intervalMs) - (points - 1) * intervalMs;
  const rollups = await readRollups(store, [
    { kind: 'queue', span, from, queue },
    { kind: 'step', span, from, queue },
  ]);
  const [queues = [], steps = []] = rollups.map((list) => list.filter((rollup) => includesQueue(scope, rollup.queue)));
  const charted = step === undefined ? queues : steps.filter(({ name }) => name === step);
  const byPoint = sumBy(charted, ({ at }) => Math.floor((at - from) / intervalMs));
  return {
    from: new Date(from),
    to: new Date(now),
    intervalMs,
    total: measuresOf(sumBy(charted, () => 0).get(0)?.figures ?? {}),
    series: Array.from({ length: points }, (_, point) => ({
      at: new Date(from + point * intervalMs),
      ...measuresOf(byPoint.get(point)?.figures ?? {}),
    })),
    queues: [...sumBy(queues, (rollup) => rollup.queue).values()]
      .map((sum) => ({ queue: sum.queue, ...measuresOf(sum.figures) }))
      .sort((a, b) => b.attempts - a.attempts),
    steps: [...sumBy(steps, (rollup) => `${rollup.queue}\n${rollup.name}`).values()]
      .map((sum) => ({ queue: sum.queue, step: sum.name, ...measuresOf(sum.figures) }))
      .sort((a, b) => b.failed - a.failed || b.attempts - a.attempts)
      .slice(0, MAX_STEPS),
  };
}

function sumBy<Key>(rollups: readonly Rollup[], keyOf: (rollup: Rollup) => Key): Map<Key, Rollup> {
  const sums = new Map<Key, Rollup>();
  for (const rollup of rollups) {
    const sum = sums.get(keyOf(rollup)) ?? { ...rollup, figures: {} as Figures };
    sums.set(keyOf(rollup), sum);
    addFigures(sum.figures, rollup.figures);
  }
  return sums;
}
