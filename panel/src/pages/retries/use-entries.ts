import type { UseQueryResult } from '@tanstack/react-query';
import { call } from '../../api/client.ts';
import type { Entry, Input, Reply } from '../../api/endpoints.ts';
import { type CurrentRow, useCurrentRows } from '../../api/use-current-rows.ts';
import { useRead } from '../../api/use-read.ts';
import { useFrozen } from './use-frozen.ts';

export interface Entries {
  query: UseQueryResult<Reply<'GET /admin/dlq'>>;
  /** The page of entries to show. While it is frozen, its rows keep their positions and only their contents change. */
  page: { events: CurrentRow<Entry>[]; total: number } | undefined;
  /** Why the rows may be out of date. */
  error: Error | null;
}

export function useEntries(search: Input<'GET /admin/dlq'>, every: number | false, frozen: boolean): Entries {
  const query = useRead('GET /admin/dlq', { input: search, every });
  const shown = useFrozen(query, { frozen, input: search });
  const { rows, error } = useCurrentRows(shown?.events, {
    name: 'entries',
    fresh: query.data?.events,
    async read(ids, signal) {
      const input = { ids: ids.join(), status: 'all', limit: ids.length };
      return (await call('GET /admin/dlq', { input, signal })).events;
    },
    every,
  });
  return { query, page: shown && { events: rows, total: shown.total }, error: query.error ?? error };
}
