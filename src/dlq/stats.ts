import { ENTRY_STATUSES } from '../core/status.ts';
import type { Stats } from '../core/views.ts';
import { COUNT_ROWS, toCounts } from '../store/queries/counts.ts';
import { countEntries } from '../store/queries/find-entries.ts';
import type { Store } from '../store/store.ts';

const DAY_MS = 86_400_000;

export async function readStats(store: Store, queue: string | undefined): Promise<Stats> {
  const from = new Date(store.now() - DAY_MS);
  const lastDay = countEntries(store, { statuses: ENTRY_STATUSES, queue, from, timeField: 'first_failed_at' });
  const [countRows, [recent]] = await store.scan([COUNT_ROWS, lastDay]);
  const counts = toCounts(countRows, queue);
  return {
    ...counts,
    total: ENTRY_STATUSES.reduce((sum, status) => sum + counts[status], 0),
    last24h: recent?.total ?? 0,
  };
}
