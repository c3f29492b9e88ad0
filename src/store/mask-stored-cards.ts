import sql, { raw, type Sql } from 'sql-template-tag';
import { maskCardNumbers, maskCardsInNotes } from '../core/access/card-numbers.ts';
import { mapJsonStrings } from '../core/text/map-json-strings.ts';
import type { Dialect } from './driver.ts';
import { replaceTextsStatement, type StoredText, type TextRow } from './queries/erasure/stored-texts.ts';
import { sqliteDialect } from './sqlite/sqlite-dialect.ts';
import type { Store } from './store.ts';

const PAGE_ROWS = 2000;

interface MaskedText extends StoredText {
  readonly mask: (text: string) => string;
  readonly only?: string;
}

const maskInJson = (json: string): string => mapJsonStrings(json, maskCardNumbers);

const TEXTS: readonly MaskedText[] = [
  ...['message', 'stack', 'detail', 'step'].map((column) => ({
    table: 'reprise_errors',
    keys: ['id'],
    column,
    mask: maskCardNumbers,
  })),
  { table: 'reprise_entries', keys: ['id'], column: 'step', mask: maskCardNumbers },
  { table: 'reprise_causes', keys: ['id'], column: 'detail', mask: maskCardNumbers },
  { table: 'reprise_gates', keys: ['queue'], column: 'breaker', mask: maskInJson },
  {
    table: 'reprise_attempts',
    keys: ['job_id', 'number'],
    column: 'notes',
    mask: (notes) => JSON.stringify(maskCardsInNotes(JSON.parse(notes))),
  },
  {
    table: 'reprise_jobs',
    keys: ['id'],
    column: 'payload',
    mask: maskInJson,
    only: 'id in (select job_id from reprise_notifications)',
  },
];

/**
 * Masks the card numbers in the errors, responses, logs and notifications that were stored before Reprise masked them.
 * It is safe to repeat.
 */
export async function maskStoredCards(store: Store): Promise<void> {
  for (const stored of TEXTS) {
    const { table, keys, column, mask, only = 'true' } = stored;
    const keyList = raw(keys.join(', '));
    for (let after = sql`true`; ; ) {
      const page = sql`
        select ${keyList}, ${raw(column)} as text from ${raw(table)}
        where ${after} and ${raw(only)} and ${mayHoldCard(store.dialect, column)} order by ${keyList} limit ${PAGE_ROWS}`;
      const rows = (await store.migrate([{ sql: page }])) as TextRow[];
      await store.write([replaceTextsStatement(stored, rows, mask)]);
      const last = rows[PAGE_ROWS - 1];
      if (!last) break;
      after = sql`(${keyList}) > (${keys.map((key) => sql`${last[key]}`).reduce((list, key) => sql`${list}, ${key}`)})`;
    }
  }
}

/** Rules out most texts. D1 takes a pattern of at most 50 characters. */
function mayHoldCard(dialect: Dialect, column: string): Sql {
  return raw(
    dialect === sqliteDialect
      ? `${column} glob '*[2-6][0-9][0-9][0-9]?[0-9][0-9][0-9][0-9]???*'`
      : `${column} ~ '[2-6][0-9]{3}.[0-9]{4}...'`,
  );
}
