import { MOST_CALLS } from '../destinations/vendors/vendor-batch.ts';
import type { QueueRunner } from '../engine/jobs/queue-runner.ts';

/** What is set aside for a handler's first job in a run, which then shows what its jobs take. */
const UNKNOWN_CALLS = 5;

/** What a run has left. */
export interface Room {
  readonly jobs: number;
  readonly subrequests: number;
}

/** What one call of a queue's handler is expected to take, and how many such calls a wave may make. */
interface ExpectedCost extends Room {
  readonly atOnce: number;
}

/** `seenCalls` is the most subrequests that one of the queue's jobs has made in this run. */
export function expectedCostOf({ queue, task }: QueueRunner, seenCalls: number | undefined): ExpectedCost {
  const atOnce = task.definition.concurrency;
  if (task.batcher) return { jobs: task.batcher.size, subrequests: MOST_CALLS, atOnce };
  const { webhook, steps } = task.runtime.queues.settingsOf(queue);
  const calls = webhook ? 1 : (steps?.length ?? seenCalls);
  return calls === undefined
    ? { jobs: 1, subrequests: UNKNOWN_CALLS, atOnce: 1 }
    : { jobs: 1, subrequests: Math.max(1, calls), atOnce };
}

/**
 * How many jobs each queue may claim. It deals out one call of a handler at a time, so that the queues share alike.
 * `allSubrequests` is the run's limit: a handler that may want more still gets a run's first place.
 */
export function divideLimits(costs: readonly ExpectedCost[], room: Room, allSubrequests: number): number[] {
  const limits = costs.map(() => 0);
  let { jobs, subrequests } = room;
  const fairJobs = Math.ceil(jobs / costs.length);
  for (let turn = 0, dealt = true; dealt; turn++) {
    dealt = false;
    for (const [index, cost] of costs.entries()) {
      const calls = Math.min(cost.subrequests, allSubrequests);
      const taken = Math.min(cost.jobs, jobs, fairJobs);
      if (turn >= cost.atOnce || calls > subrequests || taken <= 0) continue;
      limits[index] = (limits[index] ?? 0) + taken;
      jobs -= taken;
      subrequests -= calls;
      dealt = true;
    }
  }
  return limits;
}
