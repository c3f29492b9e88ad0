import { useQueries } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import type { Entry } from '../../api/endpoints.ts';
import { usePlace } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import type { Column } from '../../ui/table.tsx';

/** A column for each payload field that the URL names. A viewer gets none. */
export function usePayloadColumns(entries: readonly Entry[]): Column<Entry>[] {
  const { column } = usePlace().lists;
  const paths = useCan('operator') && entries.length > 0 ? column : [];
  const ids = entries.map(({ id }) => id).join();
  // A payload changes only with an operator's action, so the values are read again only when a version changes.
  const versions = entries.map(({ version }) => version).join();
  const queries = useQueries({
    queries: paths.map((path) => ({
      queryKey: ['read', 'payload values', path, ids, versions],
      queryFn: ({ signal }: { signal: AbortSignal }) =>
        call('GET /admin/payload-values', { input: { path, ids }, signal }),
      staleTime: Infinity,
      gcTime: 0,
    })),
  });
  return paths.map((path, index) => ({
    name: `payload.${path}`,
    label: path,
    width: 140,
    cell({ id }): ReactNode {
      const { data, error } = queries[index] ?? {};
      if (error)
        return (
          <span className="field-error" title={error.message}>
            Not loaded
          </span>
        );
      const text = data?.items.find((item) => item.id === id)?.values.join(', ');
      return (
        <span className={text ? 'clamp mono' : 'muted'} title={text}>
          {text === '' ? 'missing' : text}
        </span>
      );
    },
  }));
}
