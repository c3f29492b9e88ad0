import { z } from 'zod';

/** One group of a queue. */
export const groupInfoSchema = z.object({
  name: z.string().nullable().describe('Null for the jobs that have no group'),
  paused: z.boolean(),
  due: z.int().describe('Jobs that are due and wait for their turn'),
  hasMoreDue: z.boolean().describe('Whether counting stopped at its limit'),
  running: z.int(),
  held: z.enum(['paused', 'breaker']).nullable().describe('Why none of its jobs can start'),
  breaker: z
    .object({
      state: z.enum(['closed', 'open', 'probing']),
      recentFailures: z.int().describe('Different jobs that have failed in a row, while it is closed'),
      reason: z.string().nullable().describe('The error that opened it'),
      openedAt: z.date().nullable(),
      nextProbeAt: z.date().nullable().describe('Null while it is closed, or no job is due to be its probe'),
    })
    .nullable(),
});
export type GroupInfo = z.output<typeof groupInfoSchema>;

/** The groups of a queue that most need attention. Each list has at most 20. */
export const groupOverviewSchema = z.object({
  largest: z
    .array(groupInfoSchema)
    .describe('Those with the most due jobs. In a long queue, they are found by sampling'),
  failing: z.array(groupInfoSchema).describe('Those with the most failures in a row, whose breaker is still closed'),
  held: z.array(groupInfoSchema).describe('Those that are paused, and then those whose breaker has been open longest'),
  failingCount: z.int().describe('Counted up to 100,000'),
  heldCount: z.int().describe('Counted up to 100,000'),
});
export type GroupOverview = z.output<typeof groupOverviewSchema>;
