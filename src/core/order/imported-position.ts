import { z } from 'zod';

/** More positions than any installation gives out. */
const POSITIONS = 2 ** 44;

/** A job's place among the jobs of its order key, as an export gives it. The lower one runs first. */
export const exportedPositionSchema: z.ZodInt = z
  .int()
  .min(Number.MIN_SAFE_INTEGER + POSITIONS, 'is not one that an export gives')
  .max(POSITIONS - 1, 'is not one that an export gives');

/**
 * The position of an imported entry. It is below every position that an add takes, so the entry goes before local jobs.
 * It depends only on the exported position, so entries keep their order however they are divided among imports.
 */
export function importedPosition(exported: number): number {
  return exported - POSITIONS;
}
