import type { Redis } from 'ioredis';
import type { DeadLetter } from '../../core/bridges/bridge.ts';
import { digestOf } from '../../store/digest.ts';

/** A BullMQ queue on one connection. */
export interface RedisQueue {
  readonly redis: Redis;
  readonly name: string;
  /** The Redis key of a job, or of a part of the queue such as `failed`. */
  key(part: string): string;
}

/** One BullMQ job. Its id alone may name a later job, once this one has been removed. */
export interface JobRef {
  readonly jobId: string;
  /** When it was added, in epoch milliseconds. */
  readonly timestamp: string;
}

/** A job's state and fields, as they were at one moment. */
export interface JobRecord<Field extends string> {
  readonly state: 'failed' | 'completed' | 'unfinished' | 'removed';
  /** For a failed job, its score in the failed set, which is its `finishedOn`. */
  readonly failedAt: number;
  readonly fields: Partial<Record<Field | 'timestamp', string>>;
}

export const LETTER_FIELDS = ['name', 'data', 'opts', 'failedReason', 'stacktrace', 'atm'] as const;

export function idOf({ jobId, timestamp }: JobRef): string {
  return `${timestamp}:${jobId}`;
}

export function refOf(id: string): JobRef {
  const colon = id.indexOf(':');
  return { timestamp: id.slice(0, colon), jobId: id.slice(colon + 1) };
}

/** Reads jobs in one transaction. BullMQ's own `getState` searches lists, which is slow in a long queue. */
export async function readJobs<Field extends string>(
  { redis, key }: RedisQueue,
  jobIds: readonly string[],
  wanted: readonly Field[],
): Promise<JobRecord<Field>[]> {
  if (jobIds.length === 0) return [];
  const names = ['timestamp', 'finishedOn', ...wanted];
  const transaction = redis.multi();
  for (const jobId of jobIds) transaction.hmget(key(jobId), ...names).zscore(key('failed'), jobId);
  const replies = ((await transaction.exec()) ?? []).map(([error, reply]) => {
    if (error) throw error;
    return reply;
  });
  return jobIds.map((_, index) => {
    const values = replies[2 * index] as (string | null)[];
    const score = replies[2 * index + 1];
    const fields = Object.fromEntries(names.map((name, position) => [name, values[position] ?? undefined]));
    const finished = score === null ? 'completed' : 'failed';
    const state = fields.timestamp === undefined ? 'removed' : fields.finishedOn ? finished : 'unfinished';
    return { state, failedAt: Number(score), fields } as JobRecord<Field>;
  });
}

export function deadLetterOf(
  queue: string,
  jobId: string,
  { failedAt, fields }: JobRecord<(typeof LETTER_FIELDS)[number]>,
): DeadLetter {
  const { timestamp = '', name, opts, atm, data = '{}' } = fields;
  const id = idOf({ jobId, timestamp });
  const properties = { id: jobId, timestamp, attemptsMade: Number(atm ?? 0), opts, dataHash: digestOf(data) };
  return {
    body: Buffer.from(data),
    headers: { name },
    contentType: 'application/json',
    origin: { system: 'bullmq', queue, properties },
    error: { message: reasonOf(fields.failedReason), stack: lastStackOf(fields.stacktrace) },
    failedAt: new Date(failedAt),
    key: `${failedAt} ${atm} ${id}`,
    id,
  };
}

export function reasonOf(failedReason: string | undefined): string {
  return failedReason || 'The job failed with no reason';
}

function lastStackOf(stacktrace: string | undefined): string | undefined {
  try {
    const last: unknown = JSON.parse(stacktrace ?? '[]').at(-1);
    return typeof last === 'string' ? last : undefined;
  } catch {
    return undefined;
  }
}
