import sql, { raw, type Sql } from 'sql-template-tag';
import { hashText } from '../../core/hash-text.ts';
import type { PayloadFacts } from '../../core/payload-facts.ts';
import { type Column, deleteInput, inputOf, insertInput, integer, type Statement, text } from '../statement.ts';
import type { Store } from '../store.ts';

// Search keys arrive in random order, so in one large index each would dirty a page of its own. Instead a short hash
// of each goes into the newest of many small segments, which costs the same however many entries there are. A
// lookup probes every segment, and the entry's own copy of the value settles collisions.

/** Stored data depends on it. */
const SEGMENT_ENTRIES = 8192;

interface Keyed {
  readonly id: number;
  readonly keys: PayloadFacts['keys'];
}

/** Stores and indexes the search keys of new entries. */
export async function indexKeysStatements(store: Store, entries: readonly Keyed[]): Promise<Statement[]> {
  const segment = Math.floor((await store.entryNumbers.take(entries.length)) / SEGMENT_ENTRIES);
  const keys = inputOf(entries, {
    id: integer(({ id }) => id),
    segment: integer(() => segment),
    keys: text((entry) => JSON.stringify(entry.keys)),
  });
  return [
    insertInput('reprise_search_keys', keys),
    insertInput(
      'reprise_search_hashes',
      hashInput(entries, () => segment),
    ),
  ];
}

/** Deletes the search keys of the entries whose `id` is in the input. They never change, so they can be read ahead. */
export async function forgetKeysStatements(store: Store, input: readonly Column[]): Promise<Statement[]> {
  const theirs = sql`reprise_search_keys where id in (select id from input)`;
  const rows = await store.rows<{ id: number; segment: number; keys: string }>({
    input,
    sql: sql`select id, segment, keys from ${theirs}`,
  });
  const entries = rows.map((row) => ({ ...row, keys: JSON.parse(row.keys) }));
  return [
    { input, sql: sql`delete from ${theirs}` },
    deleteInput(
      store.dialect,
      'reprise_search_hashes',
      hashInput(entries, ({ segment }) => segment),
    ),
  ];
}

function hashInput<Entry extends Keyed>(entries: readonly Entry[], segmentOf: (entry: Entry) => number): Column[] {
  const hashes: number[] = [];
  const ids: number[] = [];
  const segments: number[] = [];
  for (const entry of entries) {
    const { id, keys } = entry;
    const start = hashes.length;
    for (const path in keys) {
      const hash = hashText(keys[path] as string);
      if (hashes.includes(hash, start)) continue;
      hashes.push(hash);
      ids.push(id);
      segments.push(segmentOf(entry));
    }
  }
  return [
    { name: 'hash', type: 'integer', values: hashes },
    { name: 'job_id', type: 'integer', values: ids },
    { name: 'segment', type: 'integer', values: segments },
  ];
}

/** Selects the ids of the entries that have a search key with exactly this value. */
export function entriesWithKey(store: Store, value: string): Sql {
  const segments = sql`
    with recursive segments (number) as (
      select next / ${raw(String(SEGMENT_ENTRIES))} from reprise_counters where name = 'entries'
      union all select number - 1 from segments where number > 0
    ) select number from segments`;
  return sql`
    select h.job_id as id from reprise_search_hashes h join reprise_search_keys k on k.id == h.job_id
    where ${store.dialect.among('h.segment', segments)} and h.hash = ${hashText(value)}
      and ${raw(store.dialect.position)}(k.keys, ${`:${JSON.stringify(value)}`}) > 0`;
}
