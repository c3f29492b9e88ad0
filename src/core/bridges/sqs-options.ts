import { z } from 'zod';
import { credentialSchema } from '../destinations/vendor-options.ts';
import { httpUrlSchema } from '../destinations/webhook-options.ts';
import { type Duration, type DurationSchema, durationWithin } from '../duration.ts';
import { strict } from '../validate.ts';

/** Which Amazon SQS dead-letter queue a queue takes its entries from. */
export interface SqsOptions<D = Duration> {
  /** The URL of the dead-letter queue. */
  deadLetters: string;
  /** The URL of the queue that gets the replays of messages for which SQS names no source queue. */
  replayTo?: string | undefined;
  /** How long a replay must stay away to be presumed a success. Default: from its queue's settings. */
  settle?: D | undefined;
  /** Default: the one in `deadLetters`, or else the AWS SDK's. */
  region?: string | undefined;
  /** Default: those that the AWS SDK finds. */
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string | undefined } | undefined;
}

const queueUrlSchema = httpUrlSchema.regex(
  /^[^@?#]+\/[\w-]+\/[\w-]{1,80}(\.fifo)?$/,
  "must be a queue's URL, such as https://sqs.eu-west-1.amazonaws.com/123456789012/mail-dlq",
);

export function sqsSchema(duration: DurationSchema): z.ZodType<SqsOptions<number>> {
  return strict({
    deadLetters: queueUrlSchema,
    replayTo: queueUrlSchema.optional(),
    settle: durationWithin(duration, '1ms', '14d').optional(),
    region: z
      .string()
      .regex(/^[a-z][a-z\d-]*$/, 'must be a region, such as eu-west-1')
      .optional(),
    credentials: strict({
      accessKeyId: credentialSchema,
      secretAccessKey: credentialSchema,
      sessionToken: credentialSchema.optional(),
    }).optional(),
  }).superRefine(({ deadLetters, replayTo }, context) => {
    if (replayTo === undefined) return;
    const refuse = (message: string): void => context.addIssue({ code: 'custom', path: ['replayTo'], message });
    if (replayTo === deadLetters) refuse('must not be the dead-letter queue');
    else if (URL.parse(replayTo)?.origin !== URL.parse(deadLetters)?.origin)
      refuse('must be on the same host as deadLetters');
  });
}
