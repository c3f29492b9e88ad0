import sql, { join, type Sql } from 'sql-template-tag';
import { type IndexedKey, indexedKeyOf } from '../../../core/dlq/indexed-key.ts';
import { parseCondition } from '../../../core/dlq/parse-condition.ts';
import { equalsColumn } from '../../lookups.ts';
import { type Statement, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { type Candidate, ContentScan, isFullBatch, type Source } from './content-scan.ts';
import {
  entryConditions,
  groupConditions,
  hitsOf,
  queueAndCauseConditions,
  type Selection,
  startsFromHits,
} from './entry-filter.ts';
import type { EntryMatch } from './entry-match.ts';
import { readEntryWindow } from './entry-window.ts';
import { hasPath } from './key-paths.ts';
import { entriesWithKey } from './search-keys.ts';

type Scan = ContentScan<EntryMatch>;
type Batch = readonly Candidate<EntryMatch>[];

const COLUMNS = sql`e.version, e.last_failed_at as "lastFailedAt", e.status, e.cause_id as "causeId"`;

/** Reading every job in order is quicker than looking up the jobs of the entries, if they are at least this share. */
const DENSE_SHARE = 0.25;

/**
 * Calls `onMatch` once for each entry of a selection that has a `where` or `text` filter, in no particular order.
 * `among` limits it to some of the ids that this selection has matched before.
 */
export async function matchEntries(
  store: Store,
  selection: Selection,
  onMatch: (match: EntryMatch) => void,
  among?: readonly number[],
): Promise<void> {
  const scan: Scan = new ContentScan(store, selection, onMatch);
  const rest = { ...selection, where: undefined, text: undefined };
  if (among) return scan.among(fromEntries(rest), among);
  if (startsFromHits(rest)) return matchHits(store, scan, rest, hitsOf(store, rest));
  for (const condition of selection.where ?? []) {
    const key = indexedKeyOf(parseCondition(condition));
    if (key && (await matchByKey(store, scan, rest, key))) return;
  }
  return matchAll(store, scan, rest);
}

/** Tests the entries whose ids `hits` selects. `first` is their first batch, if that has been read. */
async function matchHits(store: Store, scan: Scan, selection: Selection, hits: Sql, first?: Batch): Promise<void> {
  const [rows] = first ? [first] : await store.lookUp([scan.batch(fromHits(selection, hits))]);
  if (!isFullBatch(rows)) return scan.test(fromEntries(selection), rows);
  const idRows: Statement<{ id: number }> = { sql: sql`select id from (${hits}) hit order by id` };
  const [all] = await store.lookUp([idRows]);
  return scan.among(
    fromEntries(selection),
    all.map(({ id }) => id),
  );
}

/**
 * Finds the matches through the search index, and scans only the entries that were indexed without this key. Returns
 * false, having matched nothing, if no entry was indexed with it.
 */
async function matchByKey(store: Store, scan: Scan, selection: Selection, key: IndexedKey): Promise<boolean> {
  const hits = entriesWithKey(store, key.value);
  const [records, first] = await store.lookUp([store.keyPaths.rows(), scan.batch(fromHits(selection, hits))]);
  const queue = selection.queue ?? selection.integrationId;
  const own = records.filter((record) => queue === undefined || record.queue === queue);
  const lacking = own.filter((record) => !hasPath(record, key.path));
  if (lacking.length === own.length) return false;
  if (lacking.length === 0) {
    await matchHits(store, scan, selection, hits, first);
    return true;
  }
  const once = scan.withoutRepeats();
  await matchHits(store, once, selection, hits, first);
  const belowId = lacking.reduce((highest, record) => Math.max(highest, record.belowId), 0);
  await matchAll(store, once, selection, sql`e.queue in (${store.keyPaths.queuesLacking(key.path)})`, belowId);
  return true;
}

async function matchAll(store: Store, scan: Scan, selection: Selection, queues?: Sql, belowId?: number): Promise<void> {
  const sizes: Statement<{ selected: number | null; jobs: number | null }> = {
    sql: sql`
      select (select sum(change) from reprise_tallies e ${where([...groupConditions(selection), queues])}) as selected,
        (select sum(change) from reprise_tallies) as jobs`,
  };
  const [[size]] = await store.scan([sizes]);
  if (!size?.selected) return;
  const source = size.selected >= (size.jobs ?? 0) * DENSE_SHARE ? fromJobs(selection) : fromEntries(selection);
  const onEntry = [...selectionConditions(selection), queues];
  await scan.all({ ...source, conditions: [...source.conditions, queues] }, belowId, (range) =>
    readEntryWindow(store, scan.filter, onEntry, range),
  );
}

// CROSS JOIN makes SQLite read the tables in the order in which they are written.

function fromEntries(selection: Selection): Source {
  return {
    lead: { table: 'reprise_entries', alias: 'e' },
    from: sql`reprise_entries e cross join reprise_jobs j`,
    conditions: [sql`${equalsColumn('j.id', 'e.id')}`, ...selectionConditions(selection)],
    columns: COLUMNS,
  };
}

function fromJobs(selection: Selection): Source {
  return {
    lead: { table: 'reprise_jobs', alias: 'j' },
    from: sql`reprise_jobs j cross join reprise_entries e`,
    conditions: [sql`${equalsColumn('e.id', 'j.id')}`, ...selectionConditions(selection)],
    columns: COLUMNS,
  };
}

function fromHits(selection: Selection, hits: Sql): Source {
  const source = fromEntries(selection);
  return {
    ...source,
    from: sql`(${hits}) hit cross join ${source.from}`,
    conditions: [sql`${equalsColumn('e.id', 'hit.id')}`, ...source.conditions],
  };
}

/** The scan goes by id. The expression keeps the planner from reading the index of statuses for each range instead. */
function selectionConditions(selection: Selection): Source['conditions'] {
  return [
    sql`e.status || '' in (${join([...selection.statuses])})`,
    ...queueAndCauseConditions(selection),
    ...entryConditions(selection),
  ];
}
