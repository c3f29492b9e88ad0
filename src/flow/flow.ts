import type { Gate } from '../core/flow/gate.ts';
import { holdReasonOf, isBreakerOpen } from '../core/flow/hold-reason.ts';
import type { Held, QueueInfo } from '../core/queues/queue-view.ts';
import type { Engine } from '../engine/engine.ts';
import { type BridgeState, readBridgeStatesOf } from '../store/queries/bridges/bridge-states.ts';
import { readGates } from '../store/queries/flow/gates.ts';
import { readOldestDue } from '../store/queries/groups/oldest-due.ts';
import { countDue, readNextDue } from '../store/queries/jobs/due-jobs.ts';
import { countBlocked } from '../store/queries/order/blocked-jobs.ts';
import { readQueues, type StoredQueue } from '../store/queries/queues/queues.ts';
import { readLiveWorkers } from '../store/queries/queues/workers.ts';

/** Whether a queue's jobs are moving, and if not, why. */
export interface Flow extends StoredQueue, Pick<QueueInfo, 'workers' | 'oldestDueAt' | 'held'> {
  readonly gate: Gate | undefined;
  readonly bridgeState: BridgeState | undefined;
  /** When the first waiting job is due. It is `Infinity` if none is waiting. */
  readonly firstDueAt: number;
}

/**
 * Reads the `Flow` of the named queues, or of all queues. Due jobs are counted only for a queue that is held.
 */
export async function readFlows(engine: Engine, names?: readonly string[]): Promise<Flow[]> {
  const { store } = engine.runtime;
  await engine.runtime.queues.publish();
  // An error is ignored here, so that queues can still be read when the heartbeat cannot be written, as on a full disk.
  // Background maintenance reports the error.
  await engine.publish().catch(() => {});
  const queues = await readQueues(store, names);
  if (queues.length === 0) return [];
  const found = queues.map(({ name }) => name);
  const [bridges, gates, dues, workers] = await Promise.all([
    readBridgeStatesOf(store, queues),
    readGates(store, found),
    readNextDue(store, found),
    readLiveWorkers(store),
  ]);
  const firstDue = new Map(dues.map(({ queue, first }) => [queue, first]));
  const oldestDue = await readOldestDue(store, queues, dues);
  const served = workers.map((worker) => new Set(worker.queues));

  const flows = queues.map((queue) => {
    const dueAt = oldestDue.get(queue.name) ?? Infinity;
    return {
      ...queue,
      gate: gates.get(queue.name),
      bridgeState: bridges.get(queue.name),
      workers: served.filter((some) => some.has(queue.name)).length,
      firstDueAt: firstDue.get(queue.name) ?? Infinity,
      oldestDueAt: dueAt <= store.now() ? new Date(dueAt) : null,
    };
  });
  const [counts, blockedCounts] = await Promise.all([
    countDue(
      store,
      flows.filter(holdReasonOfFlow).map(({ name }) => name),
    ),
    countBlocked(
      store,
      flows.filter((flow) => firstDue.has(flow.name) && !holdReasonOfFlow(flow)).map(({ name }) => name),
    ),
  ]);
  const heldOf = (flow: Omit<Flow, 'held'>): Held | null => {
    const queue = flow.name;
    const [reason, count, blocked] = [holdReasonOfFlow(flow), counts.get(queue), blockedCounts.get(queue)];
    if (reason && count) return { queue, reason, count, since: flow.oldestDueAt };
    return blocked ? { queue, reason: 'blocked', count: blocked.count, since: new Date(blocked.since) } : null;
  };
  return flows.map((flow) => ({ ...flow, held: heldOf(flow) }));
}

function holdReasonOfFlow({
  paused,
  workers,
  definition,
  gate,
  bridgeState,
}: Omit<Flow, 'held'>): Held['reason'] | null {
  return holdReasonOf({
    paused,
    workers,
    breakerOpen: isBreakerOpen(definition, gate),
    bridgeDown: Boolean(bridgeState?.downSince),
  });
}
