import type { Sent } from '../../core/bridges/bridge.ts';
import { HoldQueue, PermanentError, Snooze } from '../../core/jobs/handler-signals.ts';
import type { Job } from '../../core/jobs/job.ts';
import { property } from '../../core/jobs/read-thrown.ts';
import { digestOf } from '../../store/digest.ts';
import { idOf, type RedisQueue } from './bullmq-jobs.ts';

/** The codes of BullMQ's errors for a job that is gone, and for one that is not in the expected state. */
const JOB_MISSING = -1;
const JOB_NOT_FAILED = -3;

const PAUSED_WAIT_MS = 2000;

/** Replies of a server that takes no writes for now. They say nothing about the job. */
const CANNOT_WRITE = /\b(READONLY|LOADING|BUSY|MASTERDOWN|MISCONF|NOREPLICAS|OOM)\b/;

/**
 * Checks that the job is the one that was copied, and writes an edit to it. `updateData` would parse the edit, which
 * changes large numbers.
 *
 * A worker may have saved its progress in the data, so the data is written only if the entry's body has changed since
 * it was copied or last written. The field `repriseDataHash` holds the hash of what was last written.
 *
 * BullMQ 5 keeps a paused queue's jobs in another list, and overwrites the waiting list when the queue is resumed. That
 * would lose a job which BullMQ 6 had retried meanwhile, so nothing is retried in a paused queue.
 */
const PREPARE = `
  local job, failed, meta = unpack(KEYS)
  local id, timestamp, copiedHash, hash, data = unpack(ARGV)
  local stored = redis.call('HMGET', job, 'timestamp', 'repriseDataHash')
  if stored[1] ~= timestamp then return 'removed' end
  local isEdited = hash ~= (stored[2] or copiedHash)
  if not redis.call('ZSCORE', failed, id) then return isEdited and 'retriedWithoutEdit' or 'retried' end
  if redis.call('HEXISTS', meta, 'paused') == 1 then return 'paused' end
  if isEdited then redis.call('HSET', job, 'data', data, 'repriseDataHash', hash) end
  return 'failed'`;

/** Moves the BullMQ job that an entry was copied from back to its queue. `retry` is BullMQ's own `job.retry`. */
export async function retryJob(
  { redis, key, name }: RedisQueue,
  { origin, body }: Job,
  retry: (jobId: string) => Promise<void>,
): Promise<Sent | Error> {
  const { id: jobId, timestamp, dataHash } = origin?.properties ?? {};
  if (origin?.system !== 'bullmq' || origin.queue !== name || typeof jobId !== 'string')
    return new PermanentError(`The entry was not copied from the BullMQ queue ${name}, so there is no job to retry`);
  const sent = { target: name, id: idOf({ jobId, timestamp: String(timestamp) }) };
  try {
    const keys = [key(jobId), key('failed'), key('meta')];
    const values = [jobId, String(timestamp), String(dataHash), digestOf(body), Buffer.from(body)];
    const state = await redis.eval(PREPARE, keys.length, ...keys, ...values);
    if (state === 'removed') return removedError();
    if (state === 'paused') return new Snooze(PAUSED_WAIT_MS);
    if (state === 'retriedWithoutEdit')
      return new PermanentError('The job has already been retried in BullMQ, without the edit');
    if (state === 'failed') await retry(jobId);
    return sent;
  } catch (cause) {
    const code = property(cause, 'code');
    if (code === JOB_MISSING) return removedError();
    if (code === JOB_NOT_FAILED) return sent;
    if (property(cause, 'name') === 'ReplyError' && !CANNOT_WRITE.test(String(cause)))
      return new Error('Redis refused the retry', { cause });
    // It is safe to try again, because a job that is no longer failed is not retried a second time.
    return new HoldQueue('Redis did not confirm the retry', { cause });
  }
}

function removedError(): Error {
  return new PermanentError('The job has been removed from BullMQ, so it cannot be retried', { code: 'job_removed' });
}
