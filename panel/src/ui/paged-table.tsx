import type { ReactNode } from 'react';
import { Pager } from './pager.tsx';
import { Empty } from './states.tsx';
import { Table, type TableProps } from './table.tsx';

interface PagedTableProps<Row> extends Omit<TableProps<Row>, 'rows'> {
  page: { items: readonly Row[]; total: number };
}

/** One page of a list, above its pager. `empty` is for a list with no rows on any page. */
export function PagedTable<Row>({ page: { items, total }, empty, ...table }: PagedTableProps<Row>): ReactNode {
  return (
    <>
      <Table {...table} rows={items} empty={total === 0 ? empty : <Empty title="Nothing on this page" />} />
      <Pager total={total} />
    </>
  );
}
