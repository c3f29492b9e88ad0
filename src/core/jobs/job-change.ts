import type { z } from 'zod';
import { strict } from '../validate.ts';
import { type AddOptions, prioritySchema } from './add-options.ts';

/** What can be changed about a job that has not started. */
export type JobChange = Pick<AddOptions, 'runAt' | 'priority'>;

export function jobChangeSchema(runAt: z.ZodType<Date>): z.ZodObject<{
  runAt: z.ZodOptional<z.ZodType<Date>>;
  priority: z.ZodOptional<typeof prioritySchema>;
}> {
  return strict({
    runAt: runAt.optional().describe('When it is due. A time in the past means now'),
    priority: prioritySchema.optional(),
  });
}
