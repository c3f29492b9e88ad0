import { RepriseError } from '../reprise-error.ts';
import { latestGeneration, type StoredStep } from './stored-step.ts';

/** How much of a job a replay runs again. Give at most one of the two. */
export interface RerunOptions {
  /** Runs this step again, with every step that first started after it. */
  fromStep?: string | undefined;
  /** Runs every step again. */
  restart?: boolean | undefined;
}

/** An operator's request to run steps again. */
export type Rerun = { readonly restart: true; readonly fromStep?: undefined } | { readonly fromStep: string };

/** Returns undefined if the replay is to resume. */
export function rerunOf({ fromStep, restart }: RerunOptions): Rerun | undefined {
  if (restart && fromStep !== undefined)
    throw new RepriseError('invalid_input', 'Give a step to replay from, or ask for a restart, but not both.');
  if (restart) return { restart };
  return fromStep === undefined ? undefined : { fromStep };
}

/** The options under the API's names. */
export function rerunFields({ fromStep, restart }: RerunOptions): { from_step?: string; restart?: boolean } {
  return { from_step: fromStep, restart };
}

export function describeRerun({ fromStep }: Rerun): string {
  return fromStep === undefined ? 'Runs every step again' : `Runs again from the step "${fromStep}"`;
}

/** What a bulk replay, as the API gives it, runs again. It is undefined if the replay resumes. */
export function describeReplaySteps({
  from_step: fromStep,
  restart,
}: ReturnType<typeof rerunFields>): string | undefined {
  const rerun = rerunOf({ fromStep, restart });
  return rerun && describeRerun(rerun);
}

type Placed = Pick<StoredStep, 'position' | 'inside'>;

/** Where a restart begins. */
export const FIRST_STEP: Placed = { position: 0, inside: [] };

/**
 * The steps that a replay from the step `from` runs again: that one, and all that first started after it. The steps that
 * enclose any of them run again too, because they could not be reached otherwise.
 */
export function stepsToRerun<Step extends Placed>(steps: readonly Step[], from: Placed): Step[] {
  const enclosing = new Set(steps.flatMap(({ position, inside }) => (position >= from.position ? inside : [])));
  return steps.filter(({ position }) => position >= from.position || enclosing.has(position));
}

/** The new state of each step that a replay from the step `from` runs again. */
export function resetSteps(steps: readonly StoredStep[], from: Placed, replayId: number | null): StoredStep[] {
  const next = latestGeneration(steps) + 1;
  return stepsToRerun(steps, from).map((step) => ({
    ...step,
    status: step.status === 'not_kept' ? 'not_kept' : 'not_done',
    // An enclosing step keeps its key, because nobody asked for its own effect to be repeated.
    generation: step.position >= from.position ? next : step.generation,
    attempt: null,
    doneAt: null,
    result: null,
    replayId,
  }));
}
