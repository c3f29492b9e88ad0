import sql, { raw } from 'sql-template-tag';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** The ids above `after`, up to and including `last`. */
export interface IdRange {
  readonly after: number;
  readonly last: number;
}

/** A query should take about this long, so that other reads of the same connection never wait for longer. */
const QUERY_MS = 40;
const FIRST_ROWS = 2048;
const FEWEST_ROWS = 128;
const MOST_ROWS = 2 ** 17;

/** With several ranges at a time, the database reads some while this process works on another. */
const RANGES_AT_ONCE = 3;

/**
 * Divides a table's ids into ranges, and calls `read` for each. `read` returns the milliseconds that its slowest query
 * took, which decide how many rows the following ranges get.
 */
export async function forEachIdRange(
  store: Store,
  table: string,
  belowId: number | undefined,
  read: (range: IdRange) => Promise<number>,
): Promise<void> {
  let rows = FIRST_ROWS;
  let roundTripMs = Infinity;

  async function* ranges(): AsyncGenerator<IdRange> {
    let end = (belowId ?? Number.MAX_SAFE_INTEGER) - 1;
    for (let after = 0; after < end; ) {
      const width = rows;
      const startedAt = performance.now();
      // Where ids are far apart, a range grows until it holds an eighth of the rows that it could.
      const [[bounds]] = await store.lookUp([boundsRow(table, after, Math.floor(width / 8))]);
      roundTripMs = Math.min(roundTripMs, performance.now() - startedAt);
      // Jobs that are added meanwhile are left out, or the scan might never end.
      end = Math.min(end, bounds?.newest ?? 0);
      const last = Math.min(end, Math.max(after + width, bounds?.far ?? end));
      yield { after, last };
      after = last;
    }
  }

  const shared = ranges();
  const readers = Array.from({ length: RANGES_AT_ONCE }, async () => {
    for await (const range of shared) {
      const given = rows;
      const busyMs = Math.max(QUERY_MS / 8, (await read(range)) - roundTripMs);
      rows = Math.min(MOST_ROWS, Math.max(FEWEST_ROWS, Math.round((given * QUERY_MS) / busyMs)));
    }
  });
  await Promise.allSettled(readers);
  await Promise.all(readers);
}

/** The table's highest id, and the id that comes so many rows after `after`. */
function boundsRow(
  table: string,
  after: number,
  rows: number,
): Statement<{ newest: number | null; far: number | null }> {
  return {
    sql: sql`
      select (select max(id) from ${raw(table)}) as newest,
        (select id from ${raw(table)} where id > ${after} order by id limit 1 offset ${rows}) as far`,
  };
}
