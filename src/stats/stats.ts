import { includesQueue } from '../core/access/scope.ts';
import { ENTRY_STATUSES } from '../core/jobs/status.ts';
import { nameSchema } from '../core/name.ts';
import type { Stats } from '../core/queues/queue-view.ts';
import { strict } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import { readFlows } from '../flow/flow.ts';
import type { ResolvedScope } from '../store/queries/access/resolved-scope.ts';
import { readQueuesWithJobs } from '../store/queries/jobs/due-jobs.ts';
import { readSendingReplays } from '../store/queries/replays/replays.ts';
import { countRows, toCounts } from '../store/queries/stats/counts.ts';
import { readRollups, SPANS } from '../store/queries/stats/rollups.ts';
import type { Store } from '../store/store.ts';

export const statsRequestSchema = strict({ queue: nameSchema.optional() });

export async function readStats(engine: Engine, queue: string | undefined, scope?: ResolvedScope): Promise<Stats> {
  const isShown = (name: string): boolean => includesQueue(scope ?? {}, name);
  const { store } = engine.runtime;
  const [[rows], last24h, flows] = await Promise.all([
    store.lookUp([countRows(queue, scope)]),
    countLastDay(store, queue, isShown),
    queue === undefined
      ? readQueuesWithWork(store).then((names) => readFlows(engine, names.filter(isShown)))
      : readFlows(engine, [queue].filter(isShown)),
  ]);
  const heldQueues = flows.flatMap(({ held }) => held ?? []);
  const counts = toCounts(rows);
  return {
    ...counts,
    held: heldQueues.reduce((sum, { count }) => sum + count, 0),
    heldQueues,
    total: ENTRY_STATUSES.reduce((sum, status) => sum + counts[status], 0),
    last24h,
  };
}

/** The queues that have waiting jobs or an unfinished replay. No other queue can have held jobs. */
async function readQueuesWithWork(store: Store): Promise<string[]> {
  const [withJobs, replays] = await Promise.all([readQueuesWithJobs(store), readSendingReplays(store)]);
  return [
    ...new Set([...withJobs, ...replays.flatMap(({ progressByCause }) => progressByCause.map(({ queue }) => queue))]),
  ];
}

/** Counts the entries that first failed in the last 24 hours, to the precision of one minute. */
async function countLastDay(
  store: Store,
  queue: string | undefined,
  isShown: (queue: string) => boolean,
): Promise<number> {
  const from = store.now() - SPANS.day;
  const firstHour = Math.ceil(from / SPANS.hour) * SPANS.hour;
  const rollups = await readRollups(store, [
    { kind: 'entries', queue, span: SPANS.minute, from, to: firstHour },
    { kind: 'entries', queue, span: SPANS.hour, from: firstHour },
  ]);
  return rollups
    .flat()
    .filter((rollup) => isShown(rollup.queue))
    .reduce((sum, { figures }) => sum + (figures.count ?? 0), 0);
}
