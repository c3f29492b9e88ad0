import type { Attempt } from '../jobs/job-view.ts';
import { formatCount } from '../text/counted.ts';
import { FIRST_STEP, type RerunOptions, stepsToRerun } from './rerun.ts';
import { isDone, type StepStatus } from './step-status.ts';
import type { JobStep, StepPlan } from './step-view.ts';

// What the panel and the command line say about steps before a replay.

/** The names of the steps that have succeeded, by what a replay does with them. */
export interface ReplayPlan {
  readonly skipped: readonly string[];
  readonly repeated: readonly string[];
}

interface JobWithSteps {
  readonly steps?: readonly Pick<JobStep, 'name' | 'status' | 'position' | 'inside'>[] | undefined;
  readonly history: readonly { readonly steps: readonly Pick<Attempt['steps'][number], 'name' | 'outcome'>[] }[];
}

export const STEP_LABELS: Record<StepStatus, string> = {
  done: 'Done',
  result_lost: 'Done, result lost',
  not_done: 'Not done',
  not_kept: 'Runs every time',
};

const MOST_NAMES = 10;

/** `resumes` is whether the job's queue has `resume`. */
export function planReplay({ steps = [], history }: JobWithSteps, resumes: boolean, options: RerunOptions): ReplayPlan {
  const from = options.restart || !resumes ? FIRST_STEP : steps.find(({ name }) => name === options.fromStep);
  const again = new Set(from ? stepsToRerun(steps, from) : []);
  const skipped = new Set(steps.filter((step) => isDone(step) && !again.has(step)).map(nameOf));
  // The history also has the steps that succeeded without being stored.
  const succeeded = history.flatMap((attempt) => attempt.steps.filter(({ outcome }) => outcome === 'succeeded'));
  const skippedPositions = new Set(steps.filter(({ name }) => skipped.has(name)).map(({ position }) => position));
  const unreached = new Set(steps.filter(({ inside }) => inside.some((at) => skippedPositions.has(at))).map(nameOf));
  const names = new Set([...steps.filter(isDone), ...succeeded].map(nameOf));
  return { skipped: [...skipped], repeated: [...names].filter((name) => !skipped.has(name) && !unreached.has(name)) };
}

function nameOf({ name }: { readonly name: string }): string {
  return name;
}

/** One sentence for each part of the plan that has any steps. */
export function describeReplayPlan({ skipped, repeated }: ReplayPlan): string[] {
  return [
    ...(repeated.length > 0 ? [`Succeeded before, and will run again: ${listOf(repeated)}.`] : []),
    ...(skipped.length > 0 ? [`Done, and will be skipped: ${listOf(skipped)}.`] : []),
  ];
}

/** The sentences for one queue's entries in a bulk replay. */
export function describeStepPlan({ resumes, done }: StepPlan): string[] {
  if (!resumes) return ['The queue does not resume, so every step will run again, even those that succeeded.'];
  const counts = (count: (step: StepPlan['done'][number]) => number): string[] =>
    done.filter((step) => count(step) > 0).map((step) => `${step.name} (${formatCount(count(step))})`);
  const repeated = counts(({ runAgain }) => runAgain);
  const sentences = describeReplayPlan({ repeated, skipped: counts(({ entries, runAgain }) => entries - runAgain) });
  return sentences.length > 0 ? sentences : ['No step is done yet.'];
}

function listOf(names: readonly string[]): string {
  const more = names.length - MOST_NAMES;
  return names.slice(0, MOST_NAMES).join(', ') + (more > 0 ? ` and ${formatCount(more)} more` : '');
}
