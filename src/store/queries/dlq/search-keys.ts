import sql, { raw, type Sql } from 'sql-template-tag';
import { withEarlierValues } from '../../../core/dlq/earlier-keys.ts';
import type { PayloadFacts } from '../../../core/jobs/payload-facts.ts';
import { hashText } from '../../../core/text/hash-text.ts';
import { deleteInput } from '../../delete-input.ts';
import { equalsColumn, equalsInput, inInput } from '../../lookups.ts';
import { type Column, inputOf, insertInput, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { EditablePayload } from './editable-payloads.ts';
import type { Indexed } from './key-paths.ts';
import { mergedSegmentOf, nextSegment, SEGMENTS_IN_USE } from './search-segments.ts';

interface Keyed {
  readonly id: number;
  readonly keys: PayloadFacts['keys'];
}

/** Stores and indexes the search keys of new entries. */
export async function indexKeysStatements(store: Store, entries: readonly (Keyed & Indexed)[]): Promise<Statement[]> {
  const [segment] = await Promise.all([nextSegment(store, entries.length), store.keyPaths.record(entries)]);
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

/**
 * Gives edited entries their new keys. They are still found by their earlier values.
 * This belongs in a transaction that checks the entries' versions.
 */
export function replaceKeysStatements(edits: readonly { entry: EditablePayload; facts: PayloadFacts }[]): Statement[] {
  const changed = edits.flatMap(({ entry: { id, segment, keys: storedText }, facts: { keys } }) => {
    if (storedText === null || segment === null || storedText === JSON.stringify(keys)) return [];
    const stored = Object.values<string>(JSON.parse(storedText));
    const indexed = new Set(stored.map((value) => hashText(value)));
    const added = Object.fromEntries(Object.entries(keys).filter(([, value]) => !indexed.has(hashText(value))));
    return [{ id, segment, keys: added, all: JSON.stringify(withEarlierValues(keys, stored)) }];
  });
  return [
    {
      input: inputOf(changed, { id: integer(({ id }) => id), keys: text(({ all }) => all) }),
      sql: sql`update reprise_search_keys as k set keys = input.keys from input where ${equalsInput('k.id', 'id')}`,
    },
    insertInput(
      'reprise_search_hashes',
      hashInput(changed, ({ segment }) => segment),
    ),
  ];
}

/**
 * Deletes the search keys of the entries whose `id` is in the input. Reading the keys before the transaction is safe,
 * because any change to them also changes the entry's version, which the transaction checks.
 */
export async function forgetKeysStatements(store: Store, input: readonly Column[]): Promise<Statement[]> {
  const theirs = sql`reprise_search_keys where ${inInput('id', 'id')}`;
  const rows = await store.rows<{ id: number; segment: number; keys: string }>({
    input,
    sql: sql`select id, segment, keys from ${theirs}`,
  });
  const entries = rows.map((row) => ({ ...row, keys: JSON.parse(row.keys) }));
  const forgetIn = (segmentOf: (entry: { segment: number }) => number): Statement =>
    deleteInput(store.dialect, 'reprise_search_hashes', hashInput(entries, segmentOf));
  // Delete from the original segment first and the merged one second, so that a hash being merged at this moment is not
  // missed.
  return [
    { input, sql: sql`delete from ${theirs}` },
    forgetIn(({ segment }) => segment),
    forgetIn(({ segment }) => mergedSegmentOf(segment)),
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

/**
 * Selects the ids of the entries that have a search key with exactly this value. Different values can have the same
 * hash, so the stored keys are compared too.
 */
export function entriesWithKey(store: Store, value: string): Sql {
  return sql`
    select h.job_id as id from reprise_search_hashes h join reprise_search_keys k on ${equalsColumn('k.id', 'h.job_id')}
    where ${store.dialect.among('h.segment', SEGMENTS_IN_USE)} and h.hash = ${hashText(value)}
      and ${raw(store.dialect.position)}(k.keys, ${`:${JSON.stringify(value)}`}) > 0`;
}
