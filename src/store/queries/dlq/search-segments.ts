import sql, { raw, type Sql } from 'sql-template-tag';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

// Search keys arrive in random order, so in one large index each new key would cause a write to a different page.
// Instead, the index is divided into small segments, and a short hash of each key goes into the newest one. That costs
// the same however many entries there are. A search has to look in every segment, so older segments are merged in
// groups. Stored data depends on the two sizes below, so they must not change.

const SEGMENT_ENTRIES = 8192;
const GROUP_SEGMENTS = 16;

/** Hashes are signed 32-bit numbers, and a group is merged in 128 slices of them. */
const HASH_LIMIT = 2 ** 31;
const SLICE_HASHES = 2 ** 25;

const HASHES = raw('reprise_search_hashes');

/** Selects the `number` of each segment that holds anything. A process may still be writing to a very old one. */
export const SEGMENTS_IN_USE: Sql = sql`
  with recursive segments (number) as (
    select (select segment from ${HASHES} order by segment limit 1)
    union all select (select segment from ${HASHES} where segment > number order by segment limit 1)
    from segments where number is not null
  ) select number from segments where number is not null`;

/** The segment for the keys of so many new entries. */
export async function nextSegment(store: Store, entries: number): Promise<number> {
  return Math.floor((await store.entryNumbers.take(entries)) / SEGMENT_ENTRIES);
}

/** The segment that holds a segment's keys after a merge. Merged segments are numbered -1, -2 and so on. */
export function mergedSegmentOf(segment: number): number {
  return -1 - groupOf(segment);
}

/**
 * Returns the small writes that merge the oldest group of segments, or none if that group is also the newest. It is
 * safe to repeat or skip any of them.
 */
export async function readMergeSteps(store: Store): Promise<Statement[]> {
  const end = (order: string): Statement<{ segment: number; hash: number }> => ({
    sql: sql`select segment, hash from ${HASHES} where segment >= 0 order by segment ${raw(order)}, hash ${raw(order)} limit 1`,
  });
  const [[oldest], [newest]] = await store.read([end('asc'), end('desc')]);
  if (!oldest || !newest || groupOf(oldest.segment) === groupOf(newest.segment)) return [];
  const first = groupOf(oldest.segment) * GROUP_SEGMENTS;
  const segments = raw(Array.from({ length: GROUP_SEGMENTS }, (_, index) => first + index).join(', '));
  const steps: Statement[] = [];
  // It goes on where an earlier process left off, since a round of work may have time for only a few steps.
  for (let from = Math.floor(oldest.hash / SLICE_HASHES) * SLICE_HASHES; from < HASH_LIMIT; from += SLICE_HASHES) {
    steps.push({
      name: 'mergeSearchSegments',
      sql: sql`
        update ${HASHES} set segment = ${mergedSegmentOf(first)}
        where segment in (${segments}) and hash between ${from} and ${from + SLICE_HASHES - 1}`,
    });
  }
  return steps;
}

function groupOf(segment: number): number {
  return Math.floor(segment / GROUP_SEGMENTS);
}
