import { z } from 'zod';

/** One page of a list. */
export interface List<Item> {
  items: Item[];
  total: number;
}

/** All of a list, as one page. */
export function wholeList<Item>(items: Item[]): List<Item> {
  return { items, total: items.length };
}

/** The schema of a `List`. */
export function listOf(item: z.ZodType): z.ZodType {
  return z.object({ items: z.array(item), total: z.int() });
}
