import { type Action, decideAction, isRefusal, type Refusal } from '../../core/dlq/decide-action.ts';
import type { JobState, Move } from '../../core/jobs/job-state.ts';
import type { ReadJob } from '../../store/queries/jobs/job-states.ts';
import { readEarlierDeadLetters } from '../../store/queries/order/blocked-jobs.ts';
import { readQueues } from '../../store/queries/queues/queues.ts';
import type { Store } from '../../store/store.ts';
import type { Runtime } from '../runtime.ts';

/** A job to act on. The payload is needed only if the job is not a DLQ entry yet. */
type Subject = JobState & Partial<Pick<ReadJob, 'payload' | 'extras' | 'undoPoint' | 'keptState'>>;

/** Decides an operator's action for each job, by job id. */
export async function decideActions(
  { store, queues }: Runtime,
  jobs: readonly Subject[],
  action: Action,
  actor: string,
): Promise<Map<number, Move | Refusal>> {
  const names = [...new Set(jobs.map(({ queue }) => queue))];
  const stored = new Map((await readQueues(store, names)).map((queue) => [queue.name, queue]));
  const earlierDeadLetters = await readBlockingReplay(store, jobs, action);
  const now = store.now();
  const decisions = new Map<number, Move | Refusal>();
  for (const job of jobs) {
    const { paused, definition } = stored.get(job.queue) ?? {
      paused: false,
      definition: await queues.definitionOf(job.queue),
    };
    const { payload = null, extras, undoPoint, keptState } = job;
    const context = {
      now,
      actor,
      paused,
      definition,
      payload,
      extras,
      undoPoint,
      keptState,
      earlierDeadLetter: earlierDeadLetters.get(job.id),
    };
    decisions.set(job.id, decideAction(job, action, context));
  }
  return decisions;
}

/** For the jobs of a replay by id, the earlier dead letters of their order keys that the replay does not include. */
async function readBlockingReplay(
  store: Store,
  jobs: readonly Subject[],
  { kind }: Action,
): Promise<Map<number, number>> {
  if (kind !== 'replay' && kind !== 'editAndReplay') return new Map();
  const ids = jobs.filter(({ orderKey }) => orderKey !== null).map(({ id }) => id);
  return new Map([...(await readEarlierDeadLetters(store, ids))].filter(([, earlier]) => !ids.includes(earlier)));
}

/** Returns the changes that an action makes to the jobs, leaving out the jobs for which it is refused. */
export async function allowedMoves(
  runtime: Runtime,
  jobs: readonly Subject[],
  action: Action,
  actor: string,
): Promise<Move[]> {
  const decisions = await decideActions(runtime, jobs, action, actor);
  return [...decisions.values()].filter((decision): decision is Move => !isRefusal(decision));
}
