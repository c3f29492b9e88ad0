import { sweepKeys } from '../store/queries/keys.ts';
import { pruneResolved, pruneSucceeded } from '../store/queries/prune.ts';
import { foldTallies } from '../store/queries/tallies.ts';
import type { Store } from '../store/store.ts';
import type { QueueWorker } from './queue-worker.ts';

/**
 * Does one small round of housekeeping, and returns whether more is waiting. A queue is pruned only by its own
 * workers, as only they are sure of its retention.
 */
export async function tidy(store: Store, workers: readonly QueueWorker[]): Promise<boolean> {
  const now = store.now();
  const cutoffs = workers.map(({ queue, definition }) => ({ queue, until: now - definition.retentionMs }));
  const more = [await foldTallies(store), await sweepKeys(store), await pruneSucceeded(store, cutoffs)];
  for (const { queue, definition } of workers) {
    if (definition.resolvedRetentionMs === null) continue;
    more.push(await pruneResolved(store, { queue, until: now - definition.resolvedRetentionMs }));
  }
  return more.includes(true);
}
