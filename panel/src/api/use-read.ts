import { keepPreviousData, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useRef } from 'react';
import { type Call, call } from './client.ts';
import type { EndpointName, Reply } from './endpoints.ts';

/** A poll waits at least this many times as long as its last reply took, so that a busy server is asked less. */
const POLL_WAIT_FACTOR = 10;
/**
 * The limit on that wait. Without it, one very slow reply, such as one during a laptop's sleep, would stop polling for
 * a long time.
 */
const MAX_POLL_WAIT_MS = 30_000;

interface ReadOptions<Name extends EndpointName> extends Pick<Call<Name>, 'id' | 'input'> {
  /** Milliseconds between polls. Polling stops while the tab is hidden. */
  every?: number | false;
  enabled?: boolean;
}

/** Reads an endpoint. While a new `input` loads, the previous reply is returned, with `isPlaceholderData` set. */
export function useRead<Name extends EndpointName & `GET ${string}`>(
  name: Name,
  { id, input, every = false, enabled }: ReadOptions<Name> = {},
): UseQueryResult<Reply<Name>> {
  const tookMs = useRef(0);
  return useQuery<Reply<Name>>({
    queryKey: ['read', name, id, input],
    async queryFn({ signal }) {
      const start = performance.now();
      const reply = await call(name, { id, input, signal });
      tookMs.current = performance.now() - start;
      return reply;
    },
    enabled,
    placeholderData: id === undefined ? keepPreviousData : undefined,
    refetchInterval: () => every && Math.max(every, Math.min(POLL_WAIT_FACTOR * tookMs.current, MAX_POLL_WAIT_MS)),
    refetchOnWindowFocus: every !== false,
  });
}
