import { formatId } from '../../core/id.ts';
import type { ResultChange, StoredNotes } from '../../core/jobs/job-view.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import type { Ending } from '../../store/queries/jobs/endings.ts';

const WHY_NOT_KEPT: Record<ResultChange, string> = {
  too_large: 'was too large to keep',
  masked: 'holds a secret, which was masked',
  not_json: 'holds a value that JSON cannot hold',
};

/** The result of a job that has ended. It throws unless the job succeeded, and its result was stored unchanged. */
export function resultOf({ id, queue, status, reason, error, notes }: Ending, wantedQueue: string): unknown {
  const job = formatId('job', id);
  if (queue !== wantedQueue) throw noSuchJob(job, wantedQueue);
  if (status === 'pending') {
    const message = `${job} is a dead letter${error === null ? '.' : `: ${error}`}`;
    throw new RepriseError('job_failed', message, { details: { status, reason } });
  }
  if (status === 'discarded') throw new RepriseError('job_discarded', `${job} was discarded.`, { details: { status } });

  const { result, resultTruncated, resultChange, exactResult }: StoredNotes = JSON.parse(notes ?? '{}');
  if (exactResult !== undefined) return exactResult;
  const change = resultChange ?? (resultTruncated && 'too_large');
  if (!change) return result;
  throw new RepriseError(
    'result_not_kept',
    `${job} succeeded, but its result ${WHY_NOT_KEPT[change]}. Store such a result elsewhere, and return its id.`,
    { details: { status } },
  );
}

export function noSuchJob(id: string, queue: string): RepriseError {
  return new RepriseError('not_found', `The queue "${queue}" has no job "${id}". It may have been removed or pruned.`);
}
