import { ENTRY_STATUSES } from '../core/status.ts';
import type { Stats } from '../core/views.ts';
import type { Engine } from '../engine/engine.ts';
import { COUNT_ROWS, toCounts } from '../store/queries/counts.ts';
import { countEntries } from '../store/queries/find-entries.ts';
import { readFlows } from './flow.ts';

const DAY_MS = 86_400_000;

export async function readStats(engine: Engine, queue: string | undefined): Promise<Stats> {
  const { store } = engine.runtime;
  const from = new Date(store.now() - DAY_MS);
  const lastDay = countEntries(store, { statuses: ENTRY_STATUSES, queue, from, timeField: 'first_failed_at' });
  const [[countRows, [recent]], flows] = await Promise.all([
    store.scan([COUNT_ROWS, lastDay]),
    readFlows(engine, queue === undefined ? undefined : [queue]),
  ]);
  const heldQueues = flows.flatMap(({ held }) => held ?? []);
  const counts = toCounts(countRows, queue);
  return {
    ...counts,
    held: heldQueues.reduce((sum, { count }) => sum + count, 0),
    heldQueues,
    total: ENTRY_STATUSES.reduce((sum, status) => sum + counts[status], 0),
    last24h: recent?.total ?? 0,
  };
}
