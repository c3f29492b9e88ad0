import { z } from 'zod';

/** One reason why a replay's patch, or the queue's schema, rejected entries. */
export const rejectionSchema = z.object({
  reason: z.string(),
  count: z.int(),
  sampleId: z.string().describe('One of the entries that were rejected for this reason'),
});
export type Rejection = z.output<typeof rejectionSchema>;

/** A validator's messages may all differ, so only the most frequent are kept. */
const MOST_REASONS = 10;

/** Adds up the counts of equal reasons, and puts the most frequent first. */
export function sumRejections(rejections: readonly Rejection[]): Rejection[] {
  const byReason = new Map<string, Rejection>();
  for (const rejection of rejections) {
    const earlier = byReason.get(rejection.reason);
    byReason.set(rejection.reason, earlier ? { ...earlier, count: earlier.count + rejection.count } : rejection);
  }
  return [...byReason.values()].sort((a, b) => b.count - a.count).slice(0, MOST_REASONS);
}
