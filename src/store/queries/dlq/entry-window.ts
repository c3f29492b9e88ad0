import sql, { empty, raw, type Sql } from 'sql-template-tag';
import type { ContentFilter, Contents } from '../../../core/dlq/content-filter.ts';
import type { EntryStatus } from '../../../core/jobs/status.ts';
import { equalsColumn } from '../../lookups.ts';
import { type Statement, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { INLINE_BYTES, type Source, type Window } from './content-scan.ts';
import type { EntryMatch } from './entry-match.ts';
import type { IdRange } from './id-ranges.ts';

// Where SQL can rule out few rows, most of a scan's time goes on joining tables row by row and on reading each row's
// small columns. Here each table is read in its own order, in one snapshot, and the numbers come as one text.

interface Group extends Pick<Contents, 'error'> {
  readonly status: EntryStatus;
  readonly causeId: string | null;
  /** The id, version and last failure of each entry, all separated by commas. */
  readonly numbers: string;
}

interface ContentRow {
  readonly id: number;
  readonly content: string | null;
}

/** Stands for a content that is too large. Neither a payload nor notes can be empty. */
const TOO_LARGE = '';

/** Reads all the entries in a short range of ids that meet the conditions on `e`, with what the filter looks at. */
export async function readEntryWindow(
  store: Store,
  filter: ContentFilter,
  conditions: Source['conditions'],
  { after, last }: IdRange,
): Promise<Window<EntryMatch>> {
  const inRange = (id: string): Sql => sql`${raw(id)} > ${after} and ${raw(id)} <= ${last}`;
  const [hasWhere, hasText] = [Boolean(filter.where?.length), filter.text !== undefined];
  const [groups, ...contents] = await store.lookUp<[Statement<Group>, ...Statement<ContentRow>[]]>([
    groupRows([inRange('e.id'), ...conditions], hasText),
    ...(hasWhere ? [payloadRows(inRange('id'))] : []),
    ...(hasText ? [notesRows(inRange('e.id'))] : []),
  ]);
  const payloads = byOffset(hasWhere ? contents[0] : [], after);
  const allNotes = byOffset(hasText ? contents.at(-1) : [], after);

  const window: Window<EntryMatch> = { rows: [], largeIds: [] };
  for (const { status, causeId, error, numbers } of groups) {
    const list: number[] = JSON.parse(`[${numbers}]`);
    for (let at = 0; at < list.length; at += 3) {
      const id = list[at] as number;
      const version = list[at + 1] as number;
      const lastFailedAt = list[at + 2] as number;
      const payload = payloads[id - after];
      const notes = allNotes[id - after];
      if (payload === TOO_LARGE || notes === TOO_LARGE) window.largeIds.push(id);
      else window.rows.push({ id, version, lastFailedAt, status, causeId, payload, error, notes, largeSize: null });
    }
  }
  return window;
}

function groupRows(conditions: Source['conditions'], withError: boolean): Statement<Group> {
  const error = sql`, (select message from reprise_errors r where ${equalsColumn('r.id', 'e.error_id')}) as error`;
  return {
    sql: sql`
      select e.status, e.cause_id as "causeId",
        string_agg(e.id || ',' || e.version || ',' || e.last_failed_at, ',') as numbers ${withError ? error : empty}
      from reprise_entries e ${where(conditions)}
      group by e.status, e.cause_id ${withError ? sql`, e.error_id` : empty}`,
  };
}

function payloadRows(inRange: Sql): Statement<ContentRow> {
  return { sql: sql`select id, ${unlessLarge('payload')} as content from reprise_jobs where ${inRange}` };
}

/** The notes of each entry's latest failed attempt. */
function notesRows(inRange: Sql): Statement<ContentRow> {
  return {
    sql: sql`
      select e.id, (
        select ${unlessLarge('a.notes')} from reprise_attempts a
        where a.job_id = e.id and a.error_id is not null order by a.number desc limit 1
      ) as content
      from reprise_entries e where ${inRange}`,
  };
}

function unlessLarge(column: string): Sql {
  return raw(`case when octet_length(${column}) > ${INLINE_BYTES} then '${TOO_LARGE}' else ${column} end`);
}

function byOffset(rows: readonly ContentRow[] | undefined, after: number): (string | null)[] {
  const contents: (string | null)[] = [];
  for (const { id, content } of rows ?? []) contents[id - after] = content;
  return contents;
}
