import { holdReasonOf, isBreakerOpen } from '../../core/flow/hold-reason.ts';
import { overdue } from '../../core/notifications/notices.ts';
import { readBridgeStatesOf } from '../../store/queries/bridges/bridge-states.ts';
import { readGates } from '../../store/queries/flow/gates.ts';
import { overdueStatements, readOverdue } from '../../store/queries/flow/overdue.ts';
import { readOldestDue } from '../../store/queries/groups/oldest-due.ts';
import { countDue, readNextDue, readQueuesWithJobs } from '../../store/queries/jobs/due-jobs.ts';
import { notifyStatements } from '../../store/queries/notifications/notify.ts';
import { readQueues } from '../../store/queries/queues/queues.ts';
import { readLiveWorkers } from '../../store/queries/queues/workers.ts';
import { unlessConflict } from '../../store/retry-on-conflict.ts';
import type { Store } from '../../store/store.ts';

/**
 * Sends a notification for each queue whose oldest due job has waited too long. A queue gets no second notification
 * until it has caught up.
 */
export async function watchOverdue(store: Store): Promise<void> {
  if (!(await store.channels.list()).some(({ events }) => events.includes('overdue'))) return;
  const [withJobs, notified] = await Promise.all([readQueuesWithJobs(store), readOverdue(store)]);
  const [queues, dues] = await Promise.all([
    readQueues(store, [...new Set([...withJobs, ...notified])]),
    readNextDue(store, withJobs),
  ]);
  const oldestDue = await readOldestDue(store, queues, dues);
  const waits = new Map([...oldestDue].map(([queue, dueAt]) => [queue, store.now() - dueAt]));
  const isLate = ({ name, definition: { overdueAfterMs } }: (typeof queues)[number], fraction: number): boolean =>
    overdueAfterMs > 0 && (waits.get(name) ?? 0) >= overdueAfterMs * fraction;
  // A queue has caught up only when its wait is below half of the limit. Otherwise a wait that stays near the limit
  // would cause many notifications.
  const caughtUp = queues.filter((queue) => notified.has(queue.name) && !isLate(queue, 0.5)).map(({ name }) => name);
  const late = queues.filter((queue) => !notified.has(queue.name) && isLate(queue, 1));
  const names = late.map(({ name }) => name);

  const [counts, gates] = await Promise.all([countDue(store, names), readGates(store, names)]);
  const workers = late.length > 0 ? await readLiveWorkers(store) : [];
  const bridges = await readBridgeStatesOf(store, late);
  const notices = late.map(({ name, paused, definition }) => {
    const served = workers.filter((worker) => worker.queues.includes(name)).length;
    const block = holdReasonOf({
      paused,
      workers: served,
      breakerOpen: isBreakerOpen(definition, gates.get(name)),
      bridgeDown: Boolean(bridges.get(name)?.downSince),
    });
    return overdue(name, counts.get(name) ?? 0, waits.get(name) ?? 0, block ?? 'backlog');
  });
  await unlessConflict(
    store.write([...overdueStatements(store, names, caughtUp), ...(await notifyStatements(store, notices))]),
  );
}
