import { z } from 'zod';
import { type TlsOptions, tlsSchema } from '../destinations/tls-options.ts';
import { type Duration, type DurationSchema, durationWithin } from '../duration.ts';
import { strict } from '../validate.ts';

/** Where a queue's dead letters are in RabbitMQ. */
export interface RabbitMqOptions<D = Duration> {
  /** `amqp://user:password@host/vhost`, or `amqps://` for TLS. */
  url: string;
  /** The dead-letter queue. Reprise empties it. */
  deadLetters: string;
  /** The queue that a message is replayed to if its headers do not say where it died. */
  replayTo?: string | undefined;
  /** How long a replayed message must stay away to be presumed a success. Default 1m. */
  settle?: D | undefined;
  /** The most dead letters that one process holds in memory. Default 1000. */
  prefetch?: number | undefined;
  /** A client certificate, or the broker's own certificate authority. */
  tls?: TlsOptions | undefined;
}

/** The most bytes in the name of a queue or an exchange. */
export const AMQP_NAME_BYTES = 255;

const queueName = z
  .string()
  .min(1)
  .refine((name) => Buffer.byteLength(name) <= AMQP_NAME_BYTES, `must be at most ${AMQP_NAME_BYTES} bytes`);

export function rabbitMqSchema(duration: DurationSchema): z.ZodType<RabbitMqOptions<number>> {
  return strict({
    // The message never quotes the value, which holds a password.
    url: z.url({
      protocol: /^amqps?$/,
      hostname: /./,
      error: 'must be an amqp:// or amqps:// URL, with any special characters in its password percent-encoded',
    }),
    deadLetters: queueName,
    replayTo: queueName.optional(),
    settle: durationWithin(duration, '10ms', '7d').optional(),
    prefetch: z.int().min(1).max(65_535).optional(),
    tls: tlsSchema.optional(),
  }).superRefine(({ url, deadLetters, replayTo, tls }, context) => {
    if (replayTo === deadLetters) context.addIssue('replayTo must not be the dead-letter queue itself');
    if (tls && !/^amqps:/i.test(url)) context.addIssue('tls needs an amqps:// URL');
  });
}
