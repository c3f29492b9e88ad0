import sql from 'sql-template-tag';
import { addFigures, type Figures, OTHER_STEPS } from '../../../core/stats/figures.ts';
import { MINUTE_MS, type RollupDelta, type SeriesKind } from '../../../core/stats/rollup-deltas.ts';
import { Conflict } from '../../driver.ts';
import { equalsInput, inInput } from '../../lookups.ts';
import { retryOnConflict } from '../../retry-on-conflict.ts';
import { type Column, idInput, inputOf, insertInput, integer, type Statement, text, where } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** The lengths of time that one rollup covers. `ever` has a single row for each series. */
export const SPANS = { minute: MINUTE_MS, hour: 60 * MINUTE_MS, day: 1440 * MINUTE_MS, ever: 0 } as const;

/** The spans that each kind has, and how many of each are kept: a little more than the longest range that reads them. */
const CHARTED = { minute: 7 * 60, hour: 8 * 24, day: 32 };
const KEPT: Record<SeriesKind, Partial<Record<keyof typeof SPANS, number>>> = {
  queue: { ...CHARTED, ever: Infinity },
  step: CHARTED,
  cause: { ...CHARTED, ever: Infinity },
  entries: { minute: 25 * 60, hour: 26 },
};

function spansOf(kind: SeriesKind): { span: number; count: number }[] {
  return Object.entries(KEPT[kind]).map(([name, count]) => ({ span: SPANS[name as keyof typeof SPANS], count }));
}

const FOLD_ROWS = 1000;

/**
 * The most step names that one queue gets in a day. Further names are counted together, because so many names are
 * probably generated from payloads.
 */
const MOST_STEPS = 100;

export interface Rollup {
  readonly span: number;
  readonly kind: SeriesKind;
  readonly at: number;
  readonly queue: string;
  readonly name: string;
  readonly figures: Figures;
}

type RollupRow = Omit<Rollup, 'figures'> & { figures: string };

export async function activityStatements(store: Store, all: readonly RollupDelta[]): Promise<Statement[]> {
  // Skip changes to entry counts that are older than the charts show. Deleting old entries produces such changes.
  const lines = all.filter(({ kind, minute }) => kind !== 'entries' || minute >= store.now() - SPANS.day - SPANS.hour);
  if (lines.length === 0) return [];
  return [
    {
      sql: sql`insert into reprise_activity (id, lines) values (${await store.otherIds.take()}, ${JSON.stringify(lines)})`,
    },
  ];
}

/**
 * Adds a batch of rows from `reprise_activity` to the rollups, and deletes those rows. Returns whether more are
 * waiting.
 */
export function foldActivity(store: Store): Promise<boolean> {
  return retryOnConflict(async () => {
    const folds: Statement<{ next: number }> = { sql: sql`select next from reprise_counters where name = 'folds'` };
    const waiting: Statement<{ id: number; lines: string }> = {
      sql: sql`select id, lines from reprise_activity order by id limit ${FOLD_ROWS}`,
    };
    const [[foldCounter], batches] = await store.read([folds, waiting]);
    if (batches.length === 0) return false;
    if (!foldCounter) throw new Conflict();
    const lines = await limitStepNames(
      store,
      batches.flatMap((batch): RollupDelta[] => JSON.parse(batch.lines)),
    );
    const rollups = await addToStored(store, lines);
    await store.write([
      // Rollups are read, added to and written back, so only one process may fold at a time.
      {
        mustMatch: true,
        sql: sql`update reprise_counters set next = next + 1 where name = 'folds' and next = ${foldCounter.next}`,
      },
      {
        input: idInput(batches.map(({ id }) => id)),
        sql: sql`delete from reprise_activity where ${inInput('id', 'id')}`,
      },
      insertInput(
        'reprise_rollups',
        [...keyInput(rollups), ...inputOf(rollups, { figures: text(({ figures }) => JSON.stringify(figures)) })],
        'on conflict (span, kind, at, queue, name) do update set figures = excluded.figures',
      ),
      lastSeenStatement(lines),
    ]);
    return batches.length === FOLD_ROWS;
  });
}

export async function foldAllActivity(store: Store): Promise<void> {
  while (await foldActivity(store));
}

export async function pruneRollups(store: Store): Promise<void> {
  const now = store.now();
  const limited = (Object.keys(KEPT) as SeriesKind[])
    .flatMap((kind) => spansOf(kind).map((kept) => ({ kind, ...kept })))
    .filter(({ count }) => count < Infinity);
  await store.write(
    limited.map(({ kind, span, count }) => ({
      sql: sql`delete from reprise_rollups where span = ${span} and kind = ${kind} and at < ${now - span * count}`,
    })),
  );
}

/** Which rollups to read: those from a time on, of one queue or all, and of some names or all. */
interface RollupRange extends Pick<Rollup, 'span' | 'kind'> {
  readonly from: number;
  /** Exclusive. */
  readonly to?: number;
  readonly queue?: string;
  readonly names?: readonly string[];
}

/** The rollups of each range, with all that has been committed folded in. */
export async function readRollups<const Ranges extends readonly RollupRange[]>(
  store: Store,
  ranges: Ranges,
): Promise<{ [K in keyof Ranges]: Rollup[] }> {
  // If the update fails, for example on a full disk, return slightly old figures instead of an error.
  await foldAllActivity(store).catch(() => {});
  const statements = ranges.map(({ span, kind, from, to, queue, names }): Statement<RollupRow> => {
    const conditions = where([
      sql`span = ${span} and kind = ${kind} and at >= ${from}`,
      to !== undefined && sql`at < ${to}`,
      queue !== undefined && sql`queue = ${queue}`,
      names && sql`${inInput('name', 'name')}`,
    ]);
    return {
      input: names && [{ name: 'name', type: 'text', values: names }],
      sql: sql`select span, kind, at, queue, name, figures from reprise_rollups ${conditions}`,
    };
  });
  return (await store.scan(statements)).map((rows) => rows.map(parse)) as never;
}

function parse(row: RollupRow): Rollup {
  return { ...row, figures: JSON.parse(row.figures) };
}

function keyOf({ span, kind, at, queue, name }: Omit<Rollup, 'figures'>): string {
  return [span, kind, at, queue, name].join('\n');
}

function keyInput(rollups: readonly Rollup[]): Column[] {
  return inputOf(rollups, {
    span: integer(({ span }) => span),
    kind: text(({ kind }) => kind),
    at: integer(({ at }) => at),
    queue: text(({ queue }) => queue),
    name: text(({ name }) => name),
  });
}

async function limitStepNames(store: Store, lines: readonly RollupDelta[]): Promise<RollupDelta[]> {
  const dayOf = ({ queue, minute }: RollupDelta): string => `${minute - (minute % SPANS.day)}\n${queue}`;
  const days = new Map(lines.filter(({ kind }) => kind === 'step').map((line) => [dayOf(line), line]));
  const stored = await store.rows<Pick<Rollup, 'at' | 'queue' | 'name'>>({
    input: inputOf([...days.values()], {
      at: integer(({ minute }) => minute - (minute % SPANS.day)),
      queue: text(({ queue }) => queue),
    }),
    sql: sql`
      select r.at, r.queue, r.name from input join reprise_rollups r
        on r.span = ${SPANS.day} and r.kind = 'step' and ${equalsInput('r.at', 'at')} and ${equalsInput('r.queue', 'queue')}`,
  });
  const steps = new Map([...days.keys()].map((day) => [day, new Set<string>()]));
  for (const { at, queue, name } of stored) steps.get(`${at}\n${queue}`)?.add(name);
  return lines.map((line) => {
    const names = line.kind === 'step' && steps.get(dayOf(line));
    if (!names) return line;
    if (names.size < MOST_STEPS) names.add(line.name);
    return names.has(line.name) ? line : { ...line, name: OTHER_STEPS };
  });
}

async function addToStored(store: Store, lines: readonly RollupDelta[]): Promise<Rollup[]> {
  const rollups = new Map<string, Rollup>();
  for (const { kind, queue, name, minute, figures } of lines) {
    for (const { span } of spansOf(kind)) {
      const blank = { span, kind, at: span && minute - (minute % span), queue, name, figures: {} };
      const rollup = rollups.get(keyOf(blank)) ?? blank;
      rollups.set(keyOf(blank), rollup);
      addFigures(rollup.figures, figures);
    }
  }
  const stored = await store.rows<RollupRow>({
    input: keyInput([...rollups.values()]),
    sql: sql`
      select r.span, r.kind, r.at, r.queue, r.name, r.figures from input join reprise_rollups r
        on ${equalsInput('r.span', 'span')} and ${equalsInput('r.kind', 'kind')} and ${equalsInput('r.at', 'at')} and ${equalsInput('r.queue', 'queue')} and ${equalsInput('r.name', 'name')}`,
  });
  for (const row of stored) addFigures(rollups.get(keyOf(row))?.figures ?? {}, parse(row).figures);
  return [...rollups.values()];
}

/** Updates when each cause was first and last seen, and which job is its sample. */
function lastSeenStatement(lines: readonly RollupDelta[]): Statement {
  const observations = new Map<string, NonNullable<RollupDelta['seen']>>();
  for (const { name, seen } of lines) {
    if (!seen) continue;
    const known = observations.get(name) ?? seen;
    observations.set(name, { ...(seen.last >= known.last ? seen : known), first: Math.min(seen.first, known.first) });
  }
  const isLatest = sql`c.sample_job_id is null or input.last_at >= c.last_seen_at`;
  return {
    input: inputOf([...observations], {
      id: text(([id]) => id),
      first_at: integer(([, { first }]) => first),
      last_at: integer(([, { last }]) => last),
      job_id: integer(([, { jobId }]) => jobId),
      error_id: integer(([, { errorId }]) => errorId),
    }),
    sql: sql`
      update reprise_causes as c set
        first_seen_at = case when input.first_at < c.first_seen_at then input.first_at else c.first_seen_at end,
        last_seen_at = case when ${isLatest} then input.last_at else c.last_seen_at end,
        sample_job_id = case when ${isLatest} then input.job_id else c.sample_job_id end,
        sample_error_id = case when ${isLatest} then input.error_id else c.sample_error_id end
      from input where ${equalsInput('c.id', 'id')}`,
  };
}
