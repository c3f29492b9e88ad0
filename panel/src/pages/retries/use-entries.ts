import { type UseQueryResult, useQueries } from '@tanstack/react-query';
import { useState } from 'react';
import { call } from '../../api/client.ts';
import type { Entry, Input, Reply } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { useSteady } from './steadiness.ts';

type EntryPage = Reply<'GET /admin/dlq'>;

/** Each costs a request a poll. */
const MOST_FOLLOWED = 5;

export interface Entries {
  query: UseQueryResult<EntryPage>;
  /** The page to show. While held, its rows keep their places and change only their contents. */
  page: EntryPage | undefined;
  /** Keeps a held row up to date after an action has taken it out of the filter. */
  follow: (id: string) => void;
}

export function useEntries(search: Input<'GET /admin/dlq'>, every: number | false, held: boolean): Entries {
  const query = useRead('GET /admin/dlq', { input: search, every });
  const [followed, setFollowed] = useState<readonly string[]>([]);
  if (!held && followed.length > 0) setFollowed([]);
  const strays = useQueries({
    queries: followed.map((id) => ({
      queryKey: ['read', 'followed', id],
      queryFn: () => call('GET /admin/dlq', { input: { q: id, status: 'all' } }),
      refetchInterval: every,
      gcTime: 0,
    })),
  });

  function merge(shown: EntryPage, fresh: EntryPage): EntryPage {
    const known = [fresh, ...strays.map(({ data }) => data)].flatMap((page) => page?.events ?? []);
    const latest = new Map<string, Entry>(known.map((entry) => [entry.id, entry]));
    return { ...shown, events: shown.events.map((entry) => latest.get(entry.id) ?? entry) };
  }
  return {
    query,
    page: useSteady(query, { held, asked: search, merge }),
    follow: (id) => setFollowed((ids) => [...new Set([id, ...ids])].slice(0, MOST_FOLLOWED)),
  };
}
