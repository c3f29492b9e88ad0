import { PeriodicTask } from '../core/periodic-task.ts';
import { hasDestination } from '../core/queues/queue-options.ts';
import type { Runtime } from '../engine/runtime.ts';
import { closeFileQueues, markFileQueuesStatement, readFileQueues } from '../store/queries/queues/close-queues.ts';
import { HEARTBEAT_MS, readLiveWorkers } from '../store/queries/queues/workers.ts';
import type { Settings } from './settings.ts';

/**
 * Closes the queues that had a destination in this file, and are no longer in it. Nothing would deliver the jobs that
 * they took. During a deploy an older server may still work such a queue, so it is closed once that server has gone.
 * The returned task waits for that.
 */
export async function closeRemovedQueues(
  { store, queues, events }: Runtime,
  { file, queues: inFile }: Settings,
  onClosed: (queue: string) => void,
): Promise<PeriodicTask | undefined> {
  if (file === null) return undefined;
  const delivered = [...inFile].filter(([, options]) => options && hasDestination(options)).map(([name]) => name);
  await store.write([markFileQueuesStatement(file, delivered)]);
  let removed = (await readFileQueues(store, file)).filter((name) => !inFile.has(name));

  const closeUnserved = async (): Promise<number> => {
    if (removed.length === 0) return HEARTBEAT_MS;
    const served = new Set((await readLiveWorkers(store)).flatMap((worker) => worker.queues));
    for (const name of await closeFileQueues(
      store,
      file,
      removed.filter((name) => !served.has(name)),
    )) {
      queues.noteClosed(name);
      onClosed(name);
    }
    removed = removed.filter((name) => served.has(name));
    return HEARTBEAT_MS;
  };
  await closeUnserved();
  if (removed.length === 0) return undefined;
  const periodicTask = new PeriodicTask(closeUnserved, events.report);
  periodicTask.start({ afterMs: HEARTBEAT_MS });
  return periodicTask;
}
