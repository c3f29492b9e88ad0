import { useQuery } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';

/** A row on show. It is `removed` once its job no longer exists. */
export type CurrentRow<Row> = Row & { removed?: true };

interface RowSource<Row> {
  /** Tells this kind of row from others. */
  name: string;
  /** Rows that another query keeps up to date, and that need not be read again. */
  fresh?: readonly Row[];
  /** Reads those of the rows that still exist, in any status. */
  read: (ids: readonly string[], signal: AbortSignal) => Promise<readonly Row[]>;
  every: number | false;
}

/** The same rows in the same order, each as it is now, even if it no longer matches its list's filter. */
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

  // Until the reply comes, a row stays as it was last drawn, and does not go back to how it was first listed.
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
