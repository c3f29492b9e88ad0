import sql, { raw, type Sql } from 'sql-template-tag';
import { inputOf, integer, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { SampledEntry } from './sample-entries.ts';

/** Successes are taken from around this many of the failures, and from so many batches on each side of each. */
const POINTS = 32;
const BATCHES_AT_POINT = 10;

const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/**
 * The ids of up to `most` jobs that succeeded at their first attempt, as close in time to the failures as there are any.
 * Any first part of the list is spread over the whole period.
 */
export async function sampleSuccesses(
  store: Store,
  queue: string,
  failures: readonly SampledEntry[],
  most: number,
): Promise<number[]> {
  const inOrder = failures.toSorted((a, b) => a.firstFailedAt - b.firstFailedAt || a.id - b.id);
  const near = await successesAround(store, queue, spread(inOrder, POINTS), BATCHES_AT_POINT, most);
  if (near.length === most) return near;
  // Few jobs succeed during an outage, so look further before and after it.
  const ends = [...inOrder.slice(0, 1), ...inOrder.slice(-1)];
  const further = await successesAround(store, queue, ends, most, most);
  return [...new Set([...near, ...further])].slice(0, most);
}

async function successesAround(
  store: Store,
  queue: string,
  points: readonly SampledEntry[],
  batches: number,
  most: number,
): Promise<number[]> {
  const nearest = (comparison: '<' | '>=', order: 'asc' | 'desc'): Sql => sql`
    select string_agg(ids, ',') from (
      select s.ids from reprise_successes s
      where s.queue = ${queue} and (s.at, s.first_id) ${raw(comparison)} (input.at, input.id)
      order by s.at ${raw(order)}, s.first_id ${raw(order)} limit ${batches}
    ) as nearest`;
  const around: Statement<{ earlier: string | null; later: string | null }> = {
    input: inputOf(points, { id: integer(({ id }) => id), at: integer(({ firstFailedAt }) => firstFailedAt) }),
    sql: sql`select (${nearest('<', 'desc')}) as earlier, (${nearest('>=', 'asc')}) as later from input`,
  };
  const [rows] = await store.lookUp([around]);
  const texts = new Set(rows.flatMap(({ earlier, later }) => [earlier ?? [], later ?? []].flat()));
  const lists = [...texts].map((text) => spread((JSON.parse(`[${text}]`) as number[][]).flat(), most));
  const ids = new Set<number>();
  for (let index = 0; index < most; index++)
    for (const list of lists) if (ids.size < most && index < list.length) ids.add(list[index] as number);
  return [...ids];
}

/** Up to `most` items, in an order in which each one lies far from those before it. */
function spread<Item>(items: readonly Item[], most: number): Item[] {
  const chosen = new Set<Item>();
  for (let step = 0; chosen.size < most && step < 3 * items.length; step++)
    chosen.add(items[Math.floor(((step * GOLDEN_RATIO) % 1) * items.length)] as Item);
  return [...chosen];
}
