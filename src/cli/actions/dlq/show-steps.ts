import type { JobDetail } from '../../../core/jobs/job-view.ts';
import type { QueueInfo } from '../../../core/queues/queue-view.ts';
import { describeReplayPlan, describeStepPlan, planReplay, STEP_LABELS } from '../../../core/steps/replay-plan.ts';
import type { RerunOptions } from '../../../core/steps/rerun.ts';
import type { JobStep, StepPlan } from '../../../core/steps/step-view.ts';
import { counted } from '../../../core/text/counted.ts';
import { camelValue } from '../../../http/snake-case.ts';
import type { Wire } from '../../../http/wire.ts';
import { type Client, path } from '../../client/client.ts';
import { toFailure } from '../../failure.ts';
import { tableOf } from '../../terminal/layout.ts';
import { note } from '../../terminal/output.ts';
import { confirm, isInteractive } from '../../terminal/prompts.ts';

/** Each job takes a request, so the steps of only this many are shown. */
const JOBS_SHOWN = 20;

/** Says which steps a replay of these jobs will run again. At a terminal, it asks before any is repeated. */
export async function announceSteps(
  client: Client,
  flags: RerunOptions & { yes?: boolean },
  ids: readonly string[],
): Promise<void> {
  const lines: string[] = [];
  let repeats = false;
  for (const id of ids.slice(0, JOBS_SHOWN)) {
    const job = await client.get<JobDetail>(path`/v1/admin/jobs/${id}`).catch((error) => {
      if (toFailure(error).code !== 'not_found') throw error;
    });
    if (!job || (!job.steps && job.history.every(({ steps }) => steps.length === 0))) continue;
    const { resume } = await client.get<QueueInfo>(path`/v1/admin/queues/${job.queue}`);
    // The server refuses such a replay, and says why.
    if (flags.fromStep !== undefined && !(resume && job.steps?.some(({ name }) => name === flags.fromStep))) continue;
    const plan = planReplay(job, resume, flags);
    repeats ||= plan.repeated.length > 0;
    lines.push(...describeReplayPlan(plan).map((sentence) => `${id}: ${sentence}`));
  }
  if (lines.length === 0) return;
  if (ids.length > JOBS_SHOWN)
    lines.push(`The steps of ${counted(ids.length - JOBS_SHOWN, 'more job')} are not shown.`);
  note(lines.join('\n'));
  if (repeats && isInteractive()) await confirm('Run those steps again?', flags, client.signal);
}

/** What a bulk replay will do with the steps, as its dry run reports. It is empty if the entries have no steps. */
export function stepPlanText(plans: readonly Wire<StepPlan>[] = []): string {
  return plans
    .flatMap((plan) => describeStepPlan(camelValue(plan) as StepPlan).map((sentence) => `${plan.queue}: ${sentence}`))
    .join('\n');
}

export function stepsTable(steps: readonly Wire<JobStep>[]): string {
  return tableOf(steps, [
    { title: 'Step', cell: ({ name }) => name },
    { title: 'Status', cell: ({ status }) => STEP_LABELS[status] },
    { title: 'Attempt', cell: ({ attempt }) => attempt, optional: true },
    { title: 'Result', cell: ({ result }) => JSON.stringify(result)?.slice(0, 200), prose: true },
  ]);
}
