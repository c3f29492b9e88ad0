import { z } from 'zod';

/** One page of a list. */
export interface List<Item> {
  items: Item[];
  total: number;
}

/** The schema of a `List`. */
export function listOf(item: z.ZodType): z.ZodType {
  return z.object({ items: z.array(item), total: z.int() });
}
