import { z } from 'zod';

/** An order key whose jobs wait behind a dead letter. */
export const blockedKeySchema = z.object({
  group: z.string().nullable(),
  orderKey: z.string(),
  blockedBy: z.string().describe('Its earliest dead letter'),
  waiting: z.int().describe('The jobs behind it, counted up to 100,000'),
});
export type BlockedKey = z.output<typeof blockedKeySchema>;
