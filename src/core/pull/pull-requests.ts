import { z } from 'zod';
import { durationWithin, writtenDuration } from '../duration.ts';
import { LIMITS } from '../limits.ts';
import { nameSchema } from '../name.ts';
import { strict } from '../validate.ts';

export const claimRequestSchema = strict({
  max: z.int().min(1).max(LIMITS.pulledJobs).default(1).describe('The most jobs to take'),
  wait: durationWithin(writtenDuration, '0ms', '30s')
    .optional()
    .describe('How long to wait if no job is due, such as 20s'),
});

export const renewRequestSchema = strict({ receipts: z.array(z.string()).max(LIMITS.pulledJobs) });

const errorSchema = strict({
  message: z.string(),
  code: z.union([z.string(), z.number()]).nullish(),
  step: nameSchema.nullish(),
  stack: z.string().nullish(),
  permanent: z.boolean().nullish().describe('Skips the retries'),
  retry_after: writtenDuration.nullish().describe('The wait before the next attempt, such as 90s'),
});

const outcomeSchema = strict({
  receipt: z.string(),
  result: z.unknown().optional().describe('What a successful attempt returned'),
  error: errorSchema.nullish().describe('Fails the attempt'),
  snooze: writtenDuration.nullish().describe('Runs the job again after this long, without using an attempt'),
  state: z
    .unknown()
    .refine((state) => (JSON.stringify(state)?.length ?? 0) <= LIMITS.resultBytes, 'must be at most 16 KiB as JSON')
    .optional()
    .describe('With snooze: a value that the next claim of the job gives back'),
  logs: z.array(z.string()).max(LIMITS.logLines).nullish().describe("Lines for the job's history"),
}).refine(
  ({ result, error, snooze }) => Number(result != null) + Number(error != null) + Number(snooze != null) <= 1,
  'give only one of result, error and snooze',
);

/** How a pull worker's attempt ended, as it is sent. With neither `error` nor `snooze`, it succeeded. */
export type PullOutcome = z.output<typeof outcomeSchema>;

export const settleRequestSchema = strict({ outcomes: z.array(outcomeSchema).max(LIMITS.pulledJobs) });

/** Whether a request to settle holds nothing but receipts. That is the usual one, and it is valid without the schema. */
export function isBareSuccesses(body: unknown): body is { outcomes: PullOutcome[] } {
  const outcomes = onlyField(body, 'outcomes');
  return (
    Array.isArray(outcomes) &&
    outcomes.length <= LIMITS.pulledJobs &&
    outcomes.every((outcome) => typeof onlyField(outcome, 'receipt') === 'string')
  );
}

function onlyField(value: unknown, name: string): unknown {
  return value && Object.keys(value).length === 1 ? (value as Record<string, unknown>)[name] : undefined;
}
