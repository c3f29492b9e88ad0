import { z } from 'zod';
import { LIMITS } from './limits.ts';

/** One line of text that is stored or compared exactly as given, so it is refused where an error would be cleaned. */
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
