import { STATUSES } from '../../src/core/jobs/status.ts';
import type { JobSummary } from '../../src/index.ts';

/** The counts that the stats should give for these jobs. */
export function recount(jobs: readonly Pick<JobSummary, 'status' | 'running'>[]) {
  const count = (wanted: string, running?: boolean) =>
    jobs.filter((job) => job.status === wanted && job.running === (running ?? job.running)).length;
  return {
    ...Object.fromEntries(STATUSES.map((status) => [status, count(status)])),
    retryingNow: count('replaying') + count('retrying', true),
    waitingToRetry: count('retrying', false),
  };
}
