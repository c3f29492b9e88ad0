import { z } from 'zod';
import { rejectionSchema } from './rejections.ts';

const progressShape = {
  total: z.int(),
  sent: z.int().describe('Released so far: resolved, failed again, or still without an outcome'),
  resolved: z.int(),
  failed: z.int().describe('Failed again, and pending once more'),
  left: z.int().describe('Still waiting to be sent'),
  returned: z.int().describe('Taken out unsent: by a halt or a cancel, which make them pending, or by a discard'),
  rejected: z.int().describe("Those of the returned that the patch or the queue's schema rejected. They are pending"),
  blocked: z
    .int()
    .describe('Those of the returned that an earlier dead letter of their order key blocked. They are pending'),
};

/** A bulk replay. */
export const replaySchema = z.object({
  id: z.string(),
  status: z
    .enum(['running', 'paused', 'finished', 'halted', 'cancelled'])
    .describe('halted: it has ended, and at least one cause was stopped'),
  actor: z.string(),
  filter: z.record(z.string(), z.unknown()),
  rate: z.number().describe('Entries a second, at most'),
  canary: z.int().describe('0 when it has none'),
  patchText: z.string().nullable().describe('Its patch as JSON text, or null if it has none. Null for viewers'),
  rejections: z.array(rejectionSchema).describe('The most frequent reasons for rejecting entries. Empty for viewers'),
  fromStep: z.string().optional().describe('The step from which it runs each entry again, if it was given one'),
  restart: z.boolean().optional().describe('True if it runs every step again'),
  createdAt: z.date(),
  endedAt: z.date().nullable(),
  ...progressShape,
  causes: z.array(
    z.object({
      causeId: z.string().nullable().describe('Null for entries that never failed'),
      queue: z.string(),
      step: z.string().nullable(),
      pattern: z.string().nullable(),
      reply: z.string().nullable().describe("The reason in the receiver's reply, masked. Null for viewers"),
      canaries: z.int(),
      verdict: z.enum(['undecided', 'passed', 'halted']).nullable().describe('Null when the replay has no canary'),
      reason: z.string().nullable().describe('Why it halted'),
      ...progressShape,
    }),
  ),
});
export type Replay = z.output<typeof replaySchema>;
