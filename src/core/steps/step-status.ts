/**
 * - `done`: it succeeded, and later attempts get its result.
 * - `result_lost`: it succeeded, but its result could not be stored.
 * - `not_done`: it has started and has not succeeded, or an operator has asked for it to run again.
 * - `not_kept`: it has `keep: false`, so it runs on every attempt.
 */
export const STEP_STATUSES = ['done', 'result_lost', 'not_done', 'not_kept'] as const;
export type StepStatus = (typeof STEP_STATUSES)[number];

/** Whether the step's effect has happened, so that a resumed attempt skips it. */
export function isDone({ status }: { readonly status: StepStatus }): boolean {
  return status === 'done' || status === 'result_lost';
}
