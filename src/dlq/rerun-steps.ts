import { formatId } from '../core/id.ts';
import type { JobState } from '../core/jobs/job-state.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { type Rerun, resetSteps } from '../core/steps/rerun.ts';
import type { StepPlan } from '../core/steps/step-view.ts';
import type { StoredStep } from '../core/steps/stored-step.ts';
import { suggest } from '../core/validate.ts';
import type { Runtime } from '../engine/runtime.ts';
import { startOfRerun, stepIdOf } from '../engine/steps/step-id.ts';
import { readQueues } from '../store/queries/queues/queues.ts';
import { readStepCounts } from '../store/queries/steps/step-counts.ts';
import { stepRows, toStepsByJob } from '../store/queries/steps/steps.ts';
import { idInput } from '../store/statement.ts';
import type { Store } from '../store/store.ts';

const PLANNED_STEPS = 100;

interface UnknownStep {
  readonly code: 'invalid_input';
  readonly message: string;
}

/**
 * For each job, by id: the new state of the steps that its replay runs again, or why that is refused. The jobs must have
 * been read first, so that their moves conflict if an attempt has stored a step since.
 */
export async function planReruns(
  { store, queues }: Runtime,
  jobs: readonly JobState[],
  rerun: Rerun,
): Promise<Map<number, StoredStep[] | UnknownStep>> {
  const byJob = toStepsByJob(await store.rows(stepRows(idInput(jobs.map(({ id }) => id)), { results: false })));
  const plans = new Map<number, StoredStep[] | UnknownStep>();
  for (const { id: jobId, queue } of jobs) {
    const steps = byJob.get(jobId) ?? [];
    const from = startOfRerun(steps, rerun);
    const { fromStep } = rerun;
    if (fromStep !== undefined && !(await queues.definitionOf(queue)).resume) {
      plans.set(jobId, { code: 'invalid_input', message: doesNotResume(queue) });
    } else if (from) {
      plans.set(jobId, resetSteps(steps, from, null));
    } else {
      const message = noSuchStep(`${formatId('job', jobId)} has not started a`, fromStep ?? '', steps);
      plans.set(jobId, { code: 'invalid_input', message });
    }
  }
  return plans;
}

/**
 * Says what a bulk replay of these entries would do with their steps. It gives nothing for queues
 * that have no steps. Throws if the replay cannot start at the step that `rerun` names.
 */
export async function planBulkSteps(
  store: Store,
  entries: readonly { readonly id: number }[],
  rerun: Rerun | undefined,
): Promise<StepPlan[]> {
  const fromStep = rerun?.fromStep;
  if (entries.length === 0) return [];
  const fromId = fromStep === undefined ? -1 : stepIdOf(fromStep);
  const counts = await readStepCounts(
    store,
    entries.map(({ id }) => id),
    fromId,
  );
  const queues = await readQueues(store, [...new Set(counts.map(({ queue }) => queue))]);
  const plans = queues.map(({ name: queue, definition }): StepPlan => {
    const resumes = definition.resume === true;
    const runsAll = !resumes || (rerun !== undefined && fromStep === undefined);
    const steps = counts.filter((step) => step.queue === queue && step.done > 0).slice(0, PLANNED_STEPS);
    const done = steps.map(({ name, done, runAgain }) => ({
      name: name ?? '',
      entries: done,
      runAgain: runsAll ? done : runAgain,
    }));
    return { queue, resumes, done };
  });
  if (fromStep === undefined) return plans;
  const restarting = plans.find(({ resumes }) => !resumes);
  if (restarting) throw new RepriseError('invalid_input', doesNotResume(restarting.queue));
  if (counts.some(({ id }) => id === fromId)) return plans;
  throw new RepriseError('invalid_input', noSuchStep('No matching entry has started a', fromStep, counts));
}

function doesNotResume(queue: string): string {
  return `The queue "${queue}" does not have resume, so a replay cannot start at a step. It runs every step.`;
}

function noSuchStep(subject: string, name: string, steps: readonly { name: string | null }[]): string {
  const names = [...new Set(steps.flatMap((step) => step.name ?? []))].slice(0, PLANNED_STEPS);
  return `${subject} step "${name}".${names.length > 0 ? ` ${suggest(name, names)}` : ''}`;
}
