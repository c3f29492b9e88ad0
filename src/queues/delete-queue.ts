import type { DeletedQueue } from '../core/queues/deleted-queue.ts';
import { hasCode, RepriseError } from '../core/reprise-error.ts';
import { counted } from '../core/text/counted.ts';
import type { Engine } from '../engine/engine.ts';
import { auditStatement, writeAudit } from '../store/queries/access/audit.ts';
import { forgetCauses } from '../store/queries/dlq/cause-upkeep.ts';
import { countJobsOf, deleteQueueStatements, readObstacles } from '../store/queries/queues/close-queues.ts';
import { removalSteps } from '../store/queries/queues/remove-finished.ts';
import { readLiveWorkers } from '../store/queries/queues/workers.ts';
import { readSchedules } from '../store/queries/schedules/schedules.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { Store } from '../store/store.ts';
import { requireQueue } from './queues.ts';

/**
 * Closes the queue in one transaction, and then removes its finished jobs in batches. If that is interrupted, the queue
 * is still listed, and deleting it again removes the rest.
 */
export async function deleteQueue(engine: Engine, actor: string, name: string): Promise<DeletedQueue> {
  const { store, queues, events } = engine.runtime;
  await requireQueue(engine.runtime, name);
  const record = { actor, action: 'delete_queue', targets: [name], queues: [name] };
  const closed = await retryOnConflict(async () => {
    await requireUnused(store, name).catch(async (error) => {
      if (hasCode(error, 'queue_in_use'))
        await writeAudit(store, { ...record, outcome: 'refused', count: 0, message: error.message });
      throw error;
    });
    const [count, workers] = await Promise.all([countJobsOf(store, name), readLiveWorkers(store)]);
    const isServed = engine.hasWorker(name) || workers.some((worker) => worker.queues.includes(name));
    const audit = await auditStatement(store, { ...record, outcome: 'done', count });
    await store.write([...deleteQueueStatements(name, isServed), audit]);
    return { count, at: store.now() };
  });
  queues.noteClosed(name);
  await removeFinishedJobs(engine, name, closed.at);
  // A cause's pattern may contain text from a removed job's error. If this fails, maintenance deletes it later.
  await forgetCauses(store).catch(events.report);
  return { name, removed: closed.count };
}

async function requireUnused(store: Store, name: string): Promise<void> {
  const [{ unfinished, deadLetters }, schedules] = await Promise.all([
    readObstacles(store, name),
    readSchedules(store),
  ]);
  const schedule = schedules.find(({ queue }) => queue === name);
  const reasons = [
    unfinished > 0 && `It has ${counted(unfinished, 'unfinished job')}: wait for them, or discard them.`,
    deadLetters > 0 && `It has ${counted(deadLetters, 'dead letter')}: replay, discard or remove them.`,
    schedule && `The schedule "${schedule.name}" adds jobs to it: delete that schedule first.`,
  ].filter(Boolean);
  if (reasons.length > 0)
    throw new RepriseError('queue_in_use', `The queue "${name}" cannot be deleted. ${reasons.join(' ')}`);
}

async function removeFinishedJobs(engine: Engine, name: string, until: number): Promise<void> {
  for (const step of removalSteps(engine.runtime.store, name, until)) {
    do {
      if (engine.stopping || engine.queryBudget?.allowsChunk() === false)
        throw new RepriseError(
          'unavailable',
          `The queue "${name}" takes no new jobs, but some of its finished jobs may be left. Delete it again to remove them.`,
        );
    } while (await step());
  }
}
