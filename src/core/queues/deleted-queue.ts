import { z } from 'zod';

export const deletedQueueSchema = z.object({
  name: z.string(),
  removed: z.int().describe('How many succeeded, resolved and discarded jobs were removed with it'),
});

/** What deleting a queue did. */
export type DeletedQueue = z.output<typeof deletedQueueSchema>;
