import type { CSSProperties, ReactNode } from 'react';

export interface Column<Row> {
  /** Its heading, and on a phone each cell's label. */
  name: string;
  /** Used in place of the name, where that only keeps the column apart from another with the same heading. */
  label?: string;
  /** Shown in place of the name. Null hides the name except from screen readers, as a column of buttons needs. */
  head?: ReactNode;
  cell: (row: Row) => ReactNode;
  /** The width in pixels. Columns without a width share the remaining space. */
  width?: number;
  align?: 'end';
  /** On a phone, where each row is a block, it takes a whole line and has no label. */
  wide?: boolean;
}

export interface TableProps<Row> {
  label: string;
  columns: readonly (Column<Row> | false)[];
  rows: readonly Row[];
  rowKey: (row: Row) => string;
  isSelected?: (row: Row) => boolean;
  /** Shown in place of a table with no rows. */
  empty?: ReactNode;
}

/** A last column, of buttons. */
export function actionsColumn<Row>(width: number, cell: Column<Row>['cell'], { wide = false } = {}): Column<Row> {
  return { name: 'Actions', head: null, width, align: 'end', wide, cell };
}

/** The minimum width of a column that sets no width. If there is less room, the table scrolls sideways. */
const LEAST_WIDTH = 120;

export function Table<Row>({ label, columns: given, rows, rowKey, isSelected, empty }: TableProps<Row>): ReactNode {
  if (rows.length === 0 && empty) return empty;
  const columns = given.filter((column) => column !== false);
  const leastWidth = columns.reduce((sum, { width = LEAST_WIDTH }) => sum + width, 0);
  return (
    <div className="table">
      <table aria-label={label} style={{ '--least-width': `${leastWidth}px` } as CSSProperties}>
        <thead>
          <tr>
            {columns.map(({ name, label, head, width, align }) => (
              <th key={name} scope="col" data-align={align} data-control={Boolean(head) || undefined} style={{ width }}>
                {head === null ? (
                  <span className="visually-hidden">{name}</span>
                ) : (
                  (head ??
                  (label ? (
                    <span className="truncate mono" title={label}>
                      {label}
                    </span>
                  ) : (
                    name
                  )))
                )}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)} data-selected={isSelected?.(row) || undefined}>
              {columns.map(({ name, label = name, head, cell, align, wide }) => (
                <td
                  key={name}
                  data-align={align}
                  data-wide={wide || undefined}
                  data-label={head === undefined && !wide ? label : undefined}
                >
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
