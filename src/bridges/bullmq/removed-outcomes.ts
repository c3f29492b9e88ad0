import type { SentOutcome } from '../../core/bridges/bridge.ts';
import { type RedisQueue, reasonOf } from './bullmq-jobs.ts';

const EVENTS_IN_A_PAGE = 1000;

/** BullMQ's default for the length of a queue's event stream. */
const KEPT_EVENTS = 10_000;

const REMOVED_UNFINISHED = 'The job was removed from BullMQ before it finished';

/**
 * How jobs ended that were retried and are now gone. `removeOnComplete` and `removeOnFail` both delete a job, so only the
 * queue's events can tell which happened. The first event that ends a job after its latest retry decides.
 */
export async function readRemovedOutcomes(
  { redis, key }: RedisQueue,
  jobIds: readonly string[],
): Promise<Map<string, SentOutcome>> {
  const outcomes = new Map<string, SentOutcome>();
  const sought = new Set(jobIds);
  let before = '+';
  while (sought.size > 0) {
    const page = await redis.xrevrange(key('events'), before, '-', 'COUNT', EVENTS_IN_A_PAGE);
    // A range includes its start, which the previous page ended with.
    for (const [, fields] of page.filter(([id]) => id !== before)) {
      const jobId = fieldOf(fields, 'jobId') ?? '';
      if (!sought.has(jobId)) continue;
      const event = fieldOf(fields, 'event');
      if (event === 'completed') outcomes.set(jobId, 'succeeded');
      else if (event === 'failed') outcomes.set(jobId, new Error(reasonOf(fieldOf(fields, 'failedReason'))));
      // What follows `added` is about a later job with the same id.
      else if (event === 'removed' || event === 'added') outcomes.set(jobId, new Error(REMOVED_UNFINISHED));
      else if (event === 'waiting' && fieldOf(fields, 'prev') === 'failed') sought.delete(jobId);
    }
    if (page.length < EVENTS_IN_A_PAGE) break;
    before = page.at(-1)?.[0] as string;
  }
  const unexplained = jobIds.filter((jobId) => !outcomes.has(jobId));
  if (unexplained.length === 0) return outcomes;
  const [length, limit] = await Promise.all([redis.xlen(key('events')), redis.hget(key('meta'), 'opts.maxLenEvents')]);
  // Only a full stream has lost events. Otherwise the queue was emptied, or Redis has lost its data.
  const isTrimmed = length > 0 && length >= Number(limit ?? KEPT_EVENTS);
  for (const jobId of unexplained)
    outcomes.set(jobId, isTrimmed && sought.has(jobId) ? 'presumed' : new Error(REMOVED_UNFINISHED));
  return outcomes;
}

/** Redis gives an event as a list of names, each followed by its value. */
function fieldOf(fields: readonly string[], name: string): string | undefined {
  const index = fields.findIndex((field, position) => position % 2 === 0 && field === name);
  return index === -1 ? undefined : fields[index + 1];
}
