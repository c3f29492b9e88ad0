import { z } from 'zod';

/** Something that a cause's payloads have in common, and that the queue's successes mostly lack. */
export const clueSchema = z.object({
  where: z.string().describe('A condition for the `where` filter'),
  shareOfFailures: z.number().describe('The part of the sampled failures that it matches, from 0 to 1'),
  shareOfSuccesses: z.number().describe('The part of the sampled successes that it matches, from 0 to 1'),
});
export type Clue = z.output<typeof clueSchema>;

/** The result of comparing a cause's payloads with those of its queue's successes. */
export const cluesSchema = z.object({
  items: z.array(clueSchema).describe('Best first. Empty when nothing separates the two'),
  sampled: z.object({ failures: z.int(), successes: z.int() }),
  verdict: z
    .enum(['found', 'no_difference', 'too_few_failures', 'too_few_successes'])
    .describe('Only `no_difference` suggests that the payloads are not the problem'),
  summary: z.string().describe('The verdict in plain words'),
});
export type Clues = z.output<typeof cluesSchema>;
