import type { ReactNode } from 'react';
import { describeReplayPlan, planReplay, STEP_LABELS } from '../../../../src/core/steps/replay-plan.ts';
import type { RerunOptions } from '../../../../src/core/steps/rerun.ts';
import { isDone } from '../../../../src/core/steps/step-status.ts';
import { formatCount } from '../../../../src/core/text/counted.ts';
import { offered } from '../../actions/offered.ts';
import { useRead } from '../../api/use-read.ts';
import { Badge } from '../../ui/badge.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Card } from '../../ui/page.tsx';
import { Table } from '../../ui/table.tsx';
import type { Job } from './use-job.ts';

const STEPS_SHOWN = 200;
const RESULT_LENGTH = 300;

export function hasSteps(job: Job): boolean {
  return job.steps !== undefined || job.history.some(({ steps }) => steps.length > 0);
}

/** Whether the job's queue resumes. It is undefined until that is known, and for a job that has no steps. */
export function useResumes(job: Job): boolean | undefined {
  const enabled = hasSteps(job);
  const { data } = useRead('GET /admin/queues/{id}', { id: job.queue, enabled });
  return enabled ? data?.resume : undefined;
}

/** Says what a replay with these options will do with the steps that have succeeded. */
export function ReplayPlanNotice({ job, options = {} }: { job: Job; options?: RerunOptions }): ReactNode {
  const resumes = useResumes(job);
  if (resumes === undefined) return null;
  const plan = planReplay(job, resumes, options);
  const sentences = describeReplayPlan(plan);
  if (sentences.length === 0) return null;
  const failed = job.history.findLast(({ step }) => step !== null)?.step;
  const next = job.steps?.find(({ name, status }) => name === failed && status === 'not_done')?.name;
  const from = options.fromStep ?? next;
  let start = from === undefined ? 'A replay resumes.' : `A replay starts at ${from}.`;
  if (options.restart || !resumes) start = 'A replay starts from the first step.';
  return (
    <Notice tone={plan.repeated.length > 0 ? 'warning' : 'accent'}>
      <b>{start}</b> {sentences.join(' ')}
    </Notice>
  );
}

/** The job's stored steps, and what a replay would do with them. */
export function Steps({ job }: { job: Job }): ReactNode {
  const { steps = [] } = job;
  const plan = offered(job).replay && <ReplayPlanNotice job={job} />;
  if (steps.length === 0) return plan;
  return (
    <>
      {plan}
      <Card title="Steps" flush>
        <Table
          label="Steps"
          rows={steps.slice(-STEPS_SHOWN)}
          rowKey={({ id }) => id}
          columns={[
            { name: 'Step', cell: ({ name }) => <span className="clamp">{name}</span> },
            {
              name: 'Status',
              width: 150,
              cell: (step) => <Badge tone={isDone(step) ? 'success' : 'neutral'}>{STEP_LABELS[step.status]}</Badge>,
            },
            steps.some((step) => 'result' in step) && {
              name: 'Result',
              cell: ({ result }) => <span className="clamp mono">{shortened(JSON.stringify(result) ?? '–')}</span>,
            },
          ]}
        />
        {steps.length > STEPS_SHOWN && (
          <p className="card-body muted">
            These are the last {STEPS_SHOWN} of {formatCount(steps.length)} steps.
          </p>
        )}
      </Card>
    </>
  );
}

function shortened(text: string): string {
  return text.length > RESULT_LENGTH ? `${text.slice(0, RESULT_LENGTH)}…` : text;
}
