import { keepPreviousData, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { isEntryStatus } from '../../../../src/core/jobs/status.ts';
import { call, callForText } from '../../api/client.ts';
import type { Reply } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';

export type Job = Reply<'GET /admin/jobs/{id}'> | Reply<'GET /admin/dlq/{id}'>;

/** The version to make an action conditional on. A job with no entry has the version of one that nobody has acted on. */
export function versionOf(job: Job): number {
  return 'version' in job ? job.version : 0;
}

const [MOVING_MS, RESTING_MS] = [1500, 8000];

/** A job with its history. That can be large, so only its summary is polled, and the rest is read when that changes. */
export function useJob(id: string): { data: Job | undefined; error: Error | null; refetch: () => void } {
  const [every, setEvery] = useState(RESTING_MS);
  const summary = useRead('GET /jobs/{id}', { id, every });
  const moving = Boolean(summary.data?.running || summary.data?.due_at);
  useEffect(() => setEvery(moving ? MOVING_MS : RESTING_MS), [moving]);

  const status = summary.data?.status;
  const isEntry = status !== undefined && status !== 'running' && isEntryStatus(status);
  const detail = useQuery<Job>({
    queryKey: ['read', 'job', id, summary.data],
    queryFn: ({ signal }) =>
      call(isEntry ? 'GET /admin/dlq/{id}' : 'GET /admin/jobs/{id}', {
        id,
        signal,
      }),
    enabled: summary.data !== undefined,
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  return {
    data: detail.data,
    error: summary.error ?? detail.error,
    refetch: () => (summary.error ? summary : detail).refetch(),
  };
}

/** The latest payload's own text. Parsing it would lose large numbers, trailing zeros and the order of keys. */
export function usePayload({ id, revisions }: Job): UseQueryResult<string> {
  return useQuery({
    queryKey: ['payload', id, revisions.length],
    queryFn: ({ signal }) => callForText('GET /admin/jobs/{id}/payload', { id, signal }),
    staleTime: Infinity,
    gcTime: 0,
  });
}
