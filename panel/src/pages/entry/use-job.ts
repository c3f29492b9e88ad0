import { keepPreviousData, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { isEntryStatus } from '../../../../src/core/jobs/status.ts';
import { call } from '../../api/client.ts';
import type { Reply } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { usePayloadText } from '../../payloads/use-payload-text.ts';

export type Job = Reply<'GET /admin/jobs/{id}'> | Reply<'GET /admin/dlq/{id}'>;

/**
 * The version to send as an action's condition. A job without an entry has version 0, like an entry that no operator
 * has acted on.
 */
export function versionOf(job: Job): number {
  return 'version' in job ? job.version : 0;
}

const [ACTIVE_POLL_MS, IDLE_POLL_MS] = [1500, 8000];

/**
 * Reads a job with its history. The history can be large, so only the job's summary is polled, and the history is read
 * again when the summary changes.
 */
export function useJob(id: string): { data: Job | undefined; error: Error | null; refetch: () => void } {
  const [every, setEvery] = useState(IDLE_POLL_MS);
  const summary = useRead('GET /jobs/{id}', { id, every });
  const isActive = Boolean(summary.data?.running || summary.data?.settling || summary.data?.due_at);
  useEffect(() => setEvery(isActive ? ACTIVE_POLL_MS : IDLE_POLL_MS), [isActive]);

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

/** A payload changes with an edit, and when a waiting job is replaced, which also gives it a new due time. */
export function usePayload(job: Job): UseQueryResult<string> {
  return usePayloadText(job.id, 'due_at' in job ? `${job.status} ${job.due_at}` : job.revisions.length);
}
