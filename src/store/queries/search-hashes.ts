import sql, { raw, type Sql } from 'sql-template-tag';
import { hashText } from '../../core/hash-text.ts';
import type { Column } from '../statement.ts';
import type { Store } from '../store.ts';

// Search keys arrive in random order, so each one dirties a page of its index. Indexing a short hash of the value
// keeps that index small; the entry's own copy of the value settles collisions.

/** The rows of `reprise_search_hashes` for some entries. */
export function searchHashInput(entries: readonly { id: number; keys: Readonly<Record<string, string>> }[]): Column[] {
  const hashes: number[] = [];
  const ids: number[] = [];
  for (const { id, keys } of entries) {
    for (const path in keys) {
      hashes.push(hashText(keys[path] as string));
      ids.push(id);
    }
  }
  return [
    { name: 'hash', type: 'integer', values: hashes },
    { name: 'job_id', type: 'integer', values: ids },
  ];
}

/** Selects the ids of the entries that have a search key with exactly this value. */
export function entriesWithKey(store: Store, value: string): Sql {
  return sql`
    select h.job_id as id from reprise_search_hashes h join reprise_entries k on k.id = h.job_id
    where h.hash = ${hashText(value)} and ${raw(store.dialect.position)}(k.search_keys, ${`:${JSON.stringify(value)}`}) > 0`;
}
