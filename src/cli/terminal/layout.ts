import stringWidth from 'string-width';
import { getBorderCharacters, table } from 'table';
import { formatCount } from '../../core/text/counted.ts';
import { pageText } from './phrases.ts';
import { safeLine, safeLines } from './safe-text.ts';

const GAP = 2;

/** Optional columns are left out until a column of wrapping text is at least this wide. */
const LEAST_PROSE = 28;

/**
 * The widest that other columns may be at first. A longer value wraps, so that one row cannot make the whole table
 * wide.
 */
const WIDEST_NAME = 40;

/** A row of a list shows this many characters of a message. */
const LONGEST_PROSE = 200;

type Cell = string | number | null | undefined;

/** One column of a table. Numbers align to the right. */
export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => Cell;
  /** Long text, which wraps in the room that the others leave. */
  readonly prose?: true;
  /** Left out where the terminal is too narrow, the last such column first. */
  readonly optional?: true;
}

function screenWidth(): number {
  return (process.stdout.isTTY && process.stdout.columns) || Number(process.env.COLUMNS) || Infinity;
}

function textOf(cell: Cell): string {
  return typeof cell === 'number' ? formatCount(cell) : safeLine(cell ?? '-');
}

function widest(texts: readonly string[]): number {
  return Math.max(1, ...texts.map((text) => stringWidth(text)));
}

function draw(rows: string[][], columns: { width: number; alignment?: 'left' | 'right' }[]): string {
  const drawn = table(rows, {
    border: getBorderCharacters('void'),
    drawHorizontalLine: () => false,
    columnDefault: { paddingLeft: 0, paddingRight: GAP },
    columns: columns.map((column, index) => ({
      ...column,
      wrapWord: rows.some((row) => stringWidth(row[index] ?? '') > column.width),
    })),
  });
  return drawn.replace(/ +$/gm, '').trimEnd();
}

/**
 * Draws a table that fits the terminal, or returns an empty string if there are no rows. When the output is a pipe,
 * each row is one line with every column.
 */
export function tableOf<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): string {
  if (rows.length === 0) return '';
  const screen = screenWidth();
  const shown = columns.map(({ title, cell, prose, optional }) => {
    const cells = rows.map(cell);
    const texts = [title.toUpperCase(), ...cells.map(textOf)].map((text) => (prose ? shorten(text) : text));
    const natural = widest(texts);
    const width = screen === Infinity ? natural : Math.min(natural, prose ? LEAST_PROSE : WIDEST_NAME);
    const alignment = cells.some((value) => typeof value === 'number') ? ('right' as const) : ('left' as const);
    return { texts, natural, width, alignment, prose, optional };
  });
  const spare = (): number => screen + GAP - shown.reduce((sum, { width }) => sum + width + GAP, 0);
  while (spare() < 0) {
    const last = shown.findLastIndex(({ optional }) => optional);
    const widestColumn = shown.reduce((a, b) => (b.width > a.width ? b : a));
    if (last !== -1) shown.splice(last, 1);
    else if (widestColumn.width > 10) widestColumn.width--;
    else break;
  }
  for (const column of shown.toSorted((a, b) => Number(!a.prose) - Number(!b.prose)))
    column.width = Math.min(column.natural, column.width + Math.max(0, spare()));
  return draw(
    Array.from({ length: rows.length + 1 }, (_, line) => shown.map(({ texts }) => texts[line] ?? '')),
    shown.map(({ width, alignment }) => ({ width, alignment })),
  );
}

/** Draws one page of an API list as a table, and says which page it is. Returns `none` if the list is empty. */
export function listOf<Row>(
  { items, total }: { items: readonly Row[]; total: number },
  { none, offset }: { none: string; offset?: number },
  columns: readonly Column<Row>[],
): string {
  if (total === 0) return none;
  return [tableOf(items, columns), pageText(items.length, total, offset)].filter(Boolean).join('\n\n');
}

function shorten(text: string): string {
  return text.length > LONGEST_PROSE ? `${text.slice(0, LONGEST_PROSE - 1).replace(/\p{Surrogate}$/u, '')}…` : text;
}

/** Labelled values, one under the other. Those with no value are left out. */
export function fieldsOf(fields: readonly (readonly [label: string, value: Cell | false])[]): string {
  const rows = fields.flatMap(([label, value]) => (value || value === 0 ? [[textOf(label), textOf(value)]] : []));
  if (rows.length === 0) return '';
  const [labels, values] = [0, 1].map((index) => widest(rows.map((row) => row[index] ?? ''))) as [number, number];
  return draw(rows, [{ width: labels }, { width: Math.min(values, Math.max(10, screenWidth() - labels - GAP)) }]);
}

/**
 * A title with stored text below it. The text is indented, so that it cannot be mistaken for the command's own output.
 */
export function section(title: string, text: string): string {
  return `${safeLine(title)}\n${safeLines(text).trimEnd().replace(/^/gm, '  ')}`;
}

/** The section that shows a payload. `payload` is undefined for the viewer role, which may not read payloads. */
export function payloadSection(payload: string | undefined): string {
  return payload === undefined ? 'Your role may not read payloads.' : section('Payload', payload);
}
