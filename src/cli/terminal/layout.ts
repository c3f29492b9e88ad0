import stringWidth from 'string-width';
import { getBorderCharacters, table } from 'table';
import { formatCount } from '../../core/text/counted.ts';
import { pageText } from './phrases.ts';
import { safeLine, safeLines } from './safe-text.ts';

const GAP = 2;

/** Where text wraps, columns are left out until it has this much room. */
const LEAST_PROSE = 28;

/** A longer name wraps, so that one row cannot widen them all. */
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

/** Rows under their titles, within the terminal's width; or nothing. Into a pipe, a row is a line with every column. */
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
    const fattest = shown.reduce((a, b) => (b.width > a.width ? b : a));
    if (last !== -1) shown.splice(last, 1);
    else if (fattest.width > 10) fattest.width--;
    else break;
  }
  for (const column of shown.toSorted((a, b) => Number(!a.prose) - Number(!b.prose)))
    column.width = Math.min(column.natural, column.width + Math.max(0, spare()));
  return draw(
    Array.from({ length: rows.length + 1 }, (_, line) => shown.map(({ texts }) => texts[line] ?? '')),
    shown.map(({ width, alignment }) => ({ width, alignment })),
  );
}

/** One of the API's lists as a table, with which part of it is shown; or `none`, if it is empty. */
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

/** Stored text is indented, so that it cannot pass for a line of the command's own. */
export function section(title: string, text: string): string {
  return `${safeLine(title)}\n${safeLines(text).trimEnd().replace(/^/gm, '  ')}`;
}

/** A payload's own text, which a viewer is not sent. */
export function payloadSection(payload: string | undefined): string {
  return payload === undefined ? 'Your role may not read payloads.' : section('Payload', payload);
}
