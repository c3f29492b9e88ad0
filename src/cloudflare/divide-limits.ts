import { MOST_CALLS } from '../destinations/vendors/vendor-batch.ts';
import type { QueueRunner } from '../engine/jobs/queue-runner.ts';

/**
 * The subrequests that are reserved for a handler's first job in a scheduled run. After that job, the measured number
 * is used.
 */
const UNKNOWN_CALLS = 5;

/** The numbers of jobs and subrequests that a scheduled run may still use. */
export interface Capacity {
  readonly jobs: number;
  readonly subrequests: number;
}

/**
 * The jobs and subrequests that one call of a queue's handler is expected to use. `atOnce` is the most calls in one
 * pass.
 */
interface ExpectedCost extends Capacity {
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
 * Returns how many jobs each queue may claim. The queues get one handler call each, round after round, so that they
 * share the limits equally. `allSubrequests` is the limit of the whole run. A handler's expected cost is capped at that
 * limit, so that even a very costly handler can run while no subrequest has been used.
 */
export function divideLimits(costs: readonly ExpectedCost[], capacity: Capacity, allSubrequests: number): number[] {
  const limits = costs.map(() => 0);
  let { jobs, subrequests } = capacity;
  const fairJobs = Math.ceil(jobs / costs.length);
  for (let round = 0, assigned = true; assigned; round++) {
    assigned = false;
    for (const [index, cost] of costs.entries()) {
      const calls = Math.min(cost.subrequests, allSubrequests);
      const taken = Math.min(cost.jobs, jobs, fairJobs);
      if (round >= cost.atOnce || calls > subrequests || taken <= 0) continue;
      limits[index] = (limits[index] ?? 0) + taken;
      jobs -= taken;
      subrequests -= calls;
      assigned = true;
    }
  }
  return limits;
}
