import type { z } from 'zod';
import { pageShape } from '../core/filter.ts';
import type { List } from '../core/list.ts';
import { strict } from '../core/validate.ts';

/** The query of a list that is short enough to be given whole, unless a page is asked for. */
export const wholeListQuery = strict({ limit: pageShape.limit.unwrap().optional(), offset: pageShape.offset });

export function pageOf<Item>(
  { items, total }: List<Item>,
  { limit = Infinity, offset }: z.output<typeof wholeListQuery>,
): List<Item> {
  return { items: items.slice(offset, offset + limit), total };
}
