import { jobNumber, type Message } from '../ledgers.ts';
import { MAX_RETRIES } from '../workload.ts';
import { type JobCase, mayBeCrashLoop } from './job-rules.ts';
import type { StoredJob } from './stored-jobs.ts';

const RUN_FAILED = 'run_failed';

/**
 * Whether a scheduled run failed with no retry left, even if a replay resolved it later. Discards need no handling,
 * because the simulated operators never discard a run.
 */
export function hasFailed({ job, deliveries }: JobCase): boolean {
  const failures = deliveries.filter(({ attempt }) => job.outcomes[attempt - 1] === 'failed');
  return job.entry === 'pending' || failures.length > MAX_RETRIES || failures.some(({ status }) => status === 410);
}

/** Compares the channel's jobs with the runs that failed, and with the messages that its webhook accepted. */
export function* judgeNotices(
  runs: readonly JobCase[],
  notices: readonly StoredJob[],
  messages: readonly Message[],
): Generator<string> {
  const accepted = messages.filter(({ event, status }) => event === RUN_FAILED && status === 200);
  const named = new Set(accepted.flatMap(({ jobs }) => jobs));
  let onlyCounted = accepted.reduce((sum, { more }) => sum + more, 0);
  const counts = new Map<number, number>();
  for (const notice of notices) {
    if (notice.entry === 'pending' && notice.reason === 'crash_loop' && mayBeCrashLoop(notice)) onlyCounted++;
    else if (notice.outcomes.at(-1) !== 'succeeded') yield `Notification ${notice.id} was not sent`;
    const { event, jobId } = JSON.parse(notice.payload) as { event: string; jobId: string };
    if (event === RUN_FAILED) counts.set(jobNumber(jobId), (counts.get(jobNumber(jobId)) ?? 0) + 1);
  }
  for (const run of runs) {
    const { id } = run.job;
    const [failed, count] = [hasFailed(run), counts.get(id) ?? 0];
    counts.delete(id);
    // After a replay, the job no longer shows whether it was a dead letter for a crash loop. So if it may have been,
    // allow zero or one notification.
    const allowed = failed ? [1] : mayBeCrashLoop(run.job) ? [0, 1] : [0];
    if (!allowed.includes(count))
      yield `Run ${id} ${failed ? 'failed' : 'did not fail'}, and has ${count} notifications`;
    if (count > 0 && !named.has(id) && --onlyCounted < 0) yield `The failure of run ${id} never reached the channel`;
  }
  for (const id of counts.keys()) yield `Run ${id} has a notification, and is not stored`;
}
