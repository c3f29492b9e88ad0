import { z } from 'zod';
import { nameSchema } from '../name.ts';
import { flagOrOptions, strict } from '../validate.ts';

/** How a queue keeps the jobs of one order key in order. */
export interface OrderOptions {
  /** The dotted payload path of a job's order key, for a job that is added without one. */
  by?: string | undefined;
  /** Whether a dead letter holds the later jobs of its key (`block`, the default) or lets them go (`skip`). */
  onDeadLetter?: 'block' | 'skip' | undefined;
}

/** `OrderOptions` with every default filled in. */
export interface OrderPolicy {
  readonly by: string | null;
  readonly onDeadLetter: 'block' | 'skip';
}

export const orderSchema: z.ZodType<boolean | OrderOptions> = flagOrOptions(
  strict({ by: nameSchema.optional(), onDeadLetter: z.enum(['block', 'skip']).optional() }),
);

export function resolveOrder(settings: boolean | OrderOptions): OrderPolicy | null {
  if (settings === false) return null;
  const { by = null, onDeadLetter = 'block' } = settings === true ? {} : settings;
  return { by, onDeadLetter };
}
