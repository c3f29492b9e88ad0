import sql, { raw, type Sql } from 'sql-template-tag';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

// Search keys arrive in random order, so in one large index each would dirty a page of its own. Instead a short hash
// of each goes into the newest of many small segments, which costs the same however many entries there are. A lookup
// probes every segment, so older ones are merged in groups. Stored data depends on both sizes.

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

/** Where a segment's keys are once it has been merged. Those segments count down from -1. */
export function mergedSegmentOf(segment: number): number {
  return -1 - groupOf(segment);
}

/** The small writes that merge the oldest group, or none if that is the newest too. Each may be repeated or left out. */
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
