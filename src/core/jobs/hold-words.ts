import type { JobHoldReason } from './job-hold.ts';

/** Why a job is held, as the CLI and the panel say it. The first two are followed by the other job's id. */
export const JOB_HELD_BECAUSE: Record<JobHoldReason, string> = {
  blocked: 'Its order key is blocked by the dead letter',
  order: 'It waits in its order key for',
  group_paused: 'Its group is paused',
  group_breaker: "Its group's breaker is open",
  group_concurrency: 'Its group is running as many jobs as it may',
  group_rate_limit: 'Its group is at its rate limit',
};
