import { z } from 'zod';
import { attemptSchema } from './job-view.ts';

const { startedAt, steps, logs } = attemptSchema.shape;

/** What the attempt in flight has reported. Both fields are null until it calls `job.progress`, and after it ends. */
export const jobProgressSchema = z.object({
  progress: z.unknown().describe('What the attempt in flight last gave to job.progress'),
  runningAttempt: z
    .object({ startedAt, step: z.string().nullable().describe('The step that is running'), steps, logs })
    .nullable(),
});
export type JobProgress = z.output<typeof jobProgressSchema>;
