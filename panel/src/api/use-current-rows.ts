import { useQuery } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';

/** A displayed row. It is `removed` once its job no longer exists. */
export type CurrentRow<Row> = Row & { removed?: true };

interface RowSource<Row> {
  /** A name for this kind of row. It is part of the cache key. */
  name: string;
  /** Rows that another query keeps up to date, and that need not be read again. */
  fresh?: readonly Row[];
  /** Reads the rows with these ids, in any status. Rows that no longer exist are left out. */
  read: (ids: readonly string[], signal: AbortSignal) => Promise<readonly Row[]>;
  every: number | false;
}

/**
 * Returns the same rows in the same order, with their latest contents, even if they no longer match the list's filter.
 */
export function useCurrentRows<Row extends { id: string }>(
  shown: readonly Row[] = [],
  { name, fresh = [], read, every }: RowSource<Row>,
): { rows: CurrentRow<Row>[]; error: Error | null } {
  const listed = byId(fresh);
  const missing = shown.map(({ id }) => id).filter((id) => !listed.has(id));
  const { data, error } = useQuery({
    queryKey: ['read', 'rows', name, missing],
    queryFn: ({ signal }) => read(missing, signal),
    enabled: missing.length > 0,
    refetchInterval: every,
    refetchOnWindowFocus: every !== false,
    gcTime: 0,
  });
  const found = data && byId(data);

  // While a request is in flight, each row keeps the contents that were last rendered. Otherwise it would briefly show
  // the older contents in `shown`.
  const drawn = useRef({ shown, rows: byId<CurrentRow<Row>>([]) });
  const before = drawn.current.shown === shown ? drawn.current.rows : undefined;
  const rows = shown.map((row): CurrentRow<Row> => {
    const last = before?.get(row.id) ?? row;
    return listed.get(row.id) ?? (found ? (found.get(row.id) ?? { ...last, removed: true }) : last);
  });
  useEffect(() => {
    drawn.current = { shown, rows: byId(rows) };
  });
  return { rows, error };
}

function byId<Row extends { id: string }>(rows: readonly Row[]): Map<string, Row> {
  return new Map(rows.map((row) => [row.id, row]));
}
