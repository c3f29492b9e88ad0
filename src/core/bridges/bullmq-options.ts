import { z } from 'zod';
import { strict } from '../validate.ts';

/** Which BullMQ queue a queue copies its entries from. */
export interface BullmqOptions {
  /** The Redis server, as a `redis://` or `rediss://` URL. */
  url: string;
  /** The name of the BullMQ queue. */
  queue: string;
  /** BullMQ's `prefix` option. Default `bull`. */
  prefix?: string | undefined;
}

export const bullmqSchema: z.ZodType<BullmqOptions> = strict({
  // The message never quotes the value, which may hold a password.
  url: z.url({ protocol: /^rediss?$/, hostname: /./, error: 'must be a redis:// or rediss:// URL' }),
  queue: z.string().regex(/^[^:]+$/, 'must be the name of a BullMQ queue, which has no colon'),
  prefix: z.string().min(1).optional(),
});
