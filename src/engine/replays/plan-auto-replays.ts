import { isBreakerOpen } from '../../core/flow/hold-reason.ts';
import { type AutoReplayPolicy, nextTryOf, type WaitingCause } from '../../core/replays/auto-replay.ts';
import { readGates } from '../../store/queries/flow/gates.ts';
import type { StoredQueue } from '../../store/queries/queues/queues.ts';
import { type AutoReplayScope, readWaitingCauses } from '../../store/queries/replays/auto-replays.ts';
import type { Store } from '../../store/store.ts';

/** The next automatic replay of one cause. */
export interface PlannedTry {
  readonly cause: WaitingCause;
  readonly scope: AutoReplayScope;
  readonly policy: AutoReplayPolicy;
  readonly at: number;
  /** How many tries in a row have halted. */
  readonly halts: number;
}

/** The next try of each of a queue's causes. Null if the queue has no `autoReplay`, is paused or has an open breaker. */
export async function planAutoReplays(
  store: Store,
  { name: queue, paused, definition }: StoredQueue,
): Promise<PlannedTry[] | null> {
  const policy = definition.autoReplay;
  if (!policy || paused || isBreakerOpen(definition, (await readGates(store, [queue])).get(queue))) return null;
  const { ttlMs } = definition.retry;
  const scope = { queue, tries: policy.tries, failedSince: ttlMs === null ? 0 : store.now() - ttlMs };
  return (await readWaitingCauses(store, scope)).flatMap((cause) => {
    const next = nextTryOf(cause, policy);
    return next && next.at <= cause.latestFirstFailureAt + (ttlMs ?? Infinity)
      ? [{ cause, scope, policy, ...next }]
      : [];
  });
}
