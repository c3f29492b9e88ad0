import { z } from 'zod';

const JOB_HOLD_REASONS = [
  'blocked',
  'order',
  'group_paused',
  'group_breaker',
  'group_concurrency',
  'group_rate_limit',
] as const;

/** Why a job's order key or group keeps it from starting. */
export type JobHoldReason = (typeof JOB_HOLD_REASONS)[number];

/** How a job's order key and group affect it now. A field that does not apply is left out. */
export const jobHoldSchema = z.object({
  held: z.enum(JOB_HOLD_REASONS).optional().describe('Why its order key or its group keeps it from starting'),
  blockedBy: z.string().optional().describe('The earliest dead letter that is ahead of it in its order key'),
  waitsFor: z.string().optional().describe('With the reason order, the job of its key that runs now or next'),
  blocking: z
    .object({
      count: z.int().describe('Counted up to 100,000'),
      ids: z.array(z.string()).describe('The first 10, in order'),
    })
    .optional()
    .describe('The jobs that wait behind this dead letter. Lists leave it out'),
});
export type JobHold = z.output<typeof jobHoldSchema>;
