import type { z } from 'zod';
import { pageShape } from '../core/dlq/filter.ts';
import { type List, listOf } from '../core/list.ts';
import { strict } from '../core/validate.ts';
import { type Call, type Route, route } from './route.ts';

const optionalPage = { limit: pageShape.limit.unwrap().optional(), offset: pageShape.offset };

interface WholeList<Search extends z.ZodObject> extends Pick<Route, 'path' | 'summary' | 'role' | 'viewerFields'> {
  readonly item: z.ZodType;
  /** The parameters that narrow the list. */
  readonly search?: Search;
  list(call: Call<z.output<Search>>): Promise<List<unknown>>;
}

/** Makes the route of a list that is short enough to be given whole, unless a page is asked for. */
export function wholeListRoute<Search extends z.ZodObject>({
  item,
  search,
  list,
  ...description
}: WholeList<Search>): Route {
  return route({
    ...description,
    method: 'get',
    query: strict({ ...search?.shape, ...optionalPage }),
    response: listOf(item),
    async run(call) {
      const { limit = Infinity, offset } = call.query;
      const { items, total } = await list(call as Call<z.output<Search>>);
      return { items: items.slice(offset, offset + limit), total };
    },
  });
}
