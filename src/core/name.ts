import { z } from 'zod';
import { LIMITS } from './limits.ts';
import { CHANNEL_QUEUE_PREFIX, isChannelQueue } from './notifications/channel-queue.ts';

/**
 * One line of text that is stored or compared exactly as given. Invalid text is refused, because cleaning or truncating
 * it would change its meaning.
 */
export function exactText(maxLength: number): z.ZodString {
  return z
    .string()
    .min(1, 'must not be empty')
    .max(maxLength, `must be at most ${maxLength} characters`)
    .regex(/^[^\p{Control}\p{Surrogate}]*$/u, 'must not contain control characters');
}

/** The name of a queue, an actor or the like. `.` and `..` are left out because no URL can address them. */
export const nameSchema: z.ZodString = exactText(LIMITS.nameLength).refine(
  (name) => name !== '.' && name !== '..',
  'must not be "." or ".."',
);

/** The name of a queue that users may declare or add to. */
export const queueNameSchema: z.ZodString = nameSchema.refine(
  (name) => !isChannelQueue(name),
  `must not start with "${CHANNEL_QUEUE_PREFIX}", which is for notifications`,
);
