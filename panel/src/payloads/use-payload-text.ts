import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { callForText } from '../api/client.ts';

/**
 * Reads a job's latest payload as text. Parsing it would lose large numbers, trailing zeros and the order of keys. It is
 * read again when `version` changes.
 */
export function usePayloadText(id: string | undefined, version: number | string): UseQueryResult<string> {
  return useQuery({
    queryKey: ['payload', id, version],
    queryFn: ({ signal }) => callForText('GET /admin/jobs/{id}/payload', { id, signal }),
    enabled: id !== undefined,
    staleTime: Infinity,
    gcTime: 0,
  });
}
