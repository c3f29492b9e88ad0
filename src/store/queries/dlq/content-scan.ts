import { setImmediate } from 'node:timers/promises';
import sql, { empty, join, raw, type Sql } from 'sql-template-tag';
import { type ContentFilter, type Contents, contentMatcher } from '../../../core/dlq/content-filter.ts';
import { parseCondition } from '../../../core/dlq/parse-condition.ts';
import { requiredInPayload, requiredInText } from '../../../core/dlq/required-text.ts';
import { needsExtras } from '../../../core/messages/searchable.ts';
import { equalsColumn } from '../../lookups.ts';
import { type Statement, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { forEachIdRange, type IdRange } from './id-ranges.ts';

// The databases disagree about JSON and about letter case, so none of them decides what a `where` or `text` filter
// matches. SQL only rules out the rows that cannot match. The others are read, a few at a time, and tested here.

/** The most rows that one query returns. Testing them holds the event loop for a few milliseconds. */
const BATCH_ROWS = 2000;
/** Windows follow each other without a pause, so they are smaller. */
const WINDOW_IDS = 1000;
const FEW_ROWS = 100;
/** Contents larger than this are left out of a batch, and read afterwards in groups of about `GROUP_BYTES`. */
export const INLINE_BYTES = 4096;
const GROUP_BYTES = 4 * 1024 * 1024;
/** Ids are dense where at least this share of them have to be read. Reading all of them is then quicker. */
const DENSE_SHARE = 0.5;

/** The jobs that a scan looks through. */
export interface Source {
  /** The table whose ids are walked, and its alias in `from`. */
  readonly lead: { readonly table: string; readonly alias: string };
  /** Joins the job `j` and its entry `e`, starting from the lead table. */
  readonly from: Sql;
  readonly conditions: readonly (Sql | false | undefined)[];
  /** What to read of each match, besides its id. */
  readonly columns: Sql;
}

/** A row that may match. If its contents were too large to be read with it, `largeSize` is their size. */
export type Candidate<Match> = Match & { -readonly [Part in keyof Contents]: Contents[Part] } & {
  id: number;
  largeSize: number | null;
};

/** All of a source's jobs in a short range of ids. Those with large contents are only named. */
export interface Window<Match> {
  readonly rows: Candidate<Match>[];
  readonly largeIds: number[];
}

type ReadWindow<Match> = (range: IdRange) => Promise<Window<Match>>;

/** Finds the jobs of a source that meet a content filter, and hands each to `onMatch`, in no particular order. */
export class ContentScan<Match extends { id: number }> {
  readonly filter: ContentFilter;
  readonly #store: Store;
  readonly #matches: (contents: Contents) => boolean;
  readonly #needsExtras: boolean;
  readonly #payloadMayMatch: Sql | false;
  readonly #textMayMatch: Sql | false;
  readonly #onMatch: (match: Match) => void;

  constructor(store: Store, filter: ContentFilter, onMatch: (match: Match) => void) {
    this.#store = store;
    this.filter = filter;
    this.#matches = contentMatcher(filter);
    this.#needsExtras = filter.where?.map(parseCondition).some(needsExtras) ?? false;
    this.#payloadMayMatch = payloadMayMatch(store, filter);
    this.#textMayMatch = textMayMatch(store, filter);
    this.#onMatch = onMatch;
  }

  /** The same scan, for sources that overlap. It hands over each match only once. */
  withoutRepeats(): ContentScan<Match> {
    const seen = new Set<number>();
    return new ContentScan(this.#store, this.filter, (match) => {
      if (!seen.has(match.id)) this.#onMatch(match);
      seen.add(match.id);
    });
  }

  /** Looks through the whole source, or its jobs with ids below `belowId`. `readWindow` is used where ids are dense. */
  async all(source: Source, belowId?: number, readWindow?: ReadWindow<Match>): Promise<void> {
    const id = idOf(source);
    await forEachIdRange(this.#store, source.lead.table, belowId, async (range) => {
      let slowestMs = 0;
      // Of the checks in SQL, only that of a payload costs much less than reading the row.
      let isDense = !this.#payloadMayMatch;
      for (let { after } = range; after < range.last; ) {
        if (isDense && readWindow && !this.#needsExtras)
          after = await this.#whileDense(source, readWindow, { after, last: range.last });
        if (after === range.last) break;
        const startedAt = performance.now();
        const [rows] = await this.#store.lookUp([this.batch(source, sql`${id} > ${after} and ${id} <= ${range.last}`)]);
        slowestMs = Math.max(slowestMs, performance.now() - startedAt);
        await this.test(source, rows);
        const last = isFullBatch(rows) ? (rows.at(-1)?.id as number) : range.last;
        isDense = rows.length >= DENSE_SHARE * (last - after);
        after = last;
      }
      return slowestMs;
    });
  }

  /** Tests one window after another until one is not dense, and returns the last id that it covered. */
  async #whileDense(source: Source, readWindow: ReadWindow<Match>, range: IdRange): Promise<number> {
    for (let { after } = range; ; after += WINDOW_IDS) {
      const last = Math.min(range.last, after + WINDOW_IDS);
      const { rows, largeIds } = await readWindow({ after, last });
      await this.test(source, rows);
      await this.among(source, largeIds);
      if (last === range.last || rows.length < DENSE_SHARE * WINDOW_IDS) return last;
    }
  }

  /** Looks only at the jobs with these ids. */
  async among(source: Source, ids: readonly number[]): Promise<void> {
    for (let start = 0; start < ids.length; start += BATCH_ROWS) {
      const [rows] = await this.#store.lookUp([
        this.batch(source, hasId(source, ids.slice(start, start + BATCH_ROWS))),
      ]);
      await this.test(source, rows);
    }
  }

  /** Reads the first rows that may match. Pass them to `test`. */
  batch(source: Source, only?: Sql, inlineBytes = INLINE_BYTES): Statement<Candidate<Match>> {
    const { where: conditions, text } = this.filter;
    const large = [...(conditions?.length ? ['j.payload'] : []), ...(text === undefined ? [] : ['a.notes'])];
    if (this.#needsExtras) large.push('j.extras');
    const size = large.map((column) => `coalesce(octet_length(${column}), 0)`).join(' + ') || '0';
    const contents = [
      ...large.map((column) => `case when ${size} <= ${inlineBytes} then ${column} end as ${column.slice(2)}`),
      `case when ${size} > ${inlineBytes} then ${size} end as "largeSize"`,
      ...(text === undefined ? [] : ['r.message as error']),
    ];
    return {
      sql: sql`
        select ${idOf(source)} as id, ${source.columns}, ${raw(contents.join(', '))}
        from ${source.from} ${text === undefined ? empty : WITH_LATEST_FAILURE}
        ${where([only, ...source.conditions, this.#payloadMayMatch, this.#textMayMatch])} order by ${idOf(source)} limit ${raw(String(BATCH_ROWS))}`,
    };
  }

  async test(source: Source, rows: readonly Candidate<Match>[]): Promise<void> {
    // Node takes a thread's replies for as long as they keep coming, which would leave no turn for timers and deliveries.
    if (rows.length > FEW_ROWS) await setImmediate();
    const groups: number[][] = [];
    let bytes = GROUP_BYTES;
    for (const row of rows) {
      if (row.largeSize === null) {
        if (!this.#matches(row)) continue;
        // Callers keep their matches, which must not keep the contents in memory.
        row.payload = row.extras = row.error = row.notes = null;
        this.#onMatch(row);
        continue;
      }
      if (bytes >= GROUP_BYTES) {
        groups.push([]);
        bytes = 0;
      }
      groups.at(-1)?.push(row.id);
      bytes += row.largeSize;
    }
    for (const ids of groups) {
      const [whole] = await this.#store.lookUp([this.batch(source, hasId(source, ids), 2 ** 30)]);
      await this.test(source, whole);
    }
  }
}

/** Whether more rows may follow those of a batch. */
export function isFullBatch(rows: readonly unknown[]): boolean {
  return rows.length === BATCH_ROWS;
}

/** Joins the latest error `r` of the entry `e`, and its latest failed attempt `a`. */
const WITH_LATEST_FAILURE = sql`
  left join reprise_errors r on ${equalsColumn('r.id', 'e.error_id')}
  left join reprise_attempts a on ${equalsColumn('a.job_id', 'e.id')}
    and a.number = (select max(number) from reprise_attempts where ${equalsColumn('job_id', 'e.id')} and error_id is not null)`;

function idOf({ lead }: Source): Sql {
  return raw(`${lead.alias}.id`);
}

/** The ids are numbers from the database. They are written into the statement, as D1 takes at most 100 parameters. */
function hasId(source: Source, ids: readonly number[]): Sql {
  return sql`${idOf(source)} in (${raw(ids.join(', '))})`;
}

function payloadMayMatch(store: Store, { where: conditions = [] }: ContentFilter): Sql | false {
  const required = requiredInPayload(conditions.map(parseCondition).filter((condition) => !needsExtras(condition)));
  // A single character is found sooner, and most payloads have no backslash.
  const hasEscape = hasAll(store, 'j.payload', ['\\', required.escape]);
  return required.pieces.length > 0 && sql`(${hasAll(store, 'j.payload', required.pieces)} or ${hasEscape})`;
}

function textMayMatch(store: Store, { text = '' }: ContentFilter): Sql | false {
  const pieces = requiredInText(text);
  return (
    pieces.length > 0 &&
    sql`(${hasAll(store, 'lower(r.message)', pieces)} or ${hasAll(store, 'lower(a.notes)', pieces)})`
  );
}

function hasAll({ dialect }: Store, column: string, pieces: readonly string[]): Sql {
  return join(
    pieces.map((piece) => dialect.mayContain(raw(column), piece)),
    ' and ',
  );
}
