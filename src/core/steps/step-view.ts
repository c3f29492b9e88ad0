import { z } from 'zod';
import { STEP_STATUSES } from './step-status.ts';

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
