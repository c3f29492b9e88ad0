import { z } from 'zod';

/**
 * - `done`: it succeeded, and later attempts get its result.
 * - `result_lost`: it succeeded, but its result could not be stored.
 * - `not_done`: it has started and has not succeeded, or an operator has asked for it to run again.
 * - `not_kept`: it has `keep: false`, so it runs on every attempt.
 */
export const STEP_STATUSES = ['done', 'result_lost', 'not_done', 'not_kept'] as const;
export type StepStatus = (typeof STEP_STATUSES)[number];

/** A step of a job whose queue has `resume`. */
export const jobStepSchema = z.object({
  id: z.string().describe('Made from its name'),
  name: z.string(),
  status: z.enum(STEP_STATUSES),
  position: z.int().describe('From 1, in the order in which the steps first started'),
  inside: z.array(z.int()).describe('The positions of the steps that it is nested in, outermost first'),
  generation: z.int().describe('Part of its idempotency key. It rises when an operator asks for the step to run again'),
  attempt: z.int().nullable().describe('The attempt in which it succeeded'),
  doneAt: z.date().nullable(),
  result: z.unknown().optional().describe('What it returned. Absent if that was undefined'),
});
export type JobStep = z.output<typeof jobStepSchema>;

/** What a bulk replay would do with the steps of one queue's entries. */
export const stepPlanSchema = z.object({
  queue: z.string(),
  resumes: z.boolean().describe('If false, a replay runs every step again'),
  done: z
    .array(
      z.object({
        name: z.string(),
        entries: z.int().describe('Entries in which it is done'),
        runAgain: z.int().describe('How many of those would run it again'),
      }),
    )
    .describe('The first 100 stored steps'),
});
export type StepPlan = z.output<typeof stepPlanSchema>;

/** Whether the step's effect has happened, so that a resumed attempt skips it. */
export function isDone({ status }: { readonly status: StepStatus }): boolean {
  return status === 'done' || status === 'result_lost';
}
