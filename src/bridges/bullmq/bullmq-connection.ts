import type * as Bullmq from 'bullmq';
import type * as Ioredis from 'ioredis';
import type { KnownOutcomes, Outgoing, Received, Sent, SentOutcome } from '../../core/bridges/bridge.ts';
import type { BullmqOptions } from '../../core/bridges/bullmq-options.ts';
import { type RedisQueue, readJobs, reasonOf, refOf } from './bullmq-jobs.ts';
import { FailedScanner } from './failed-scanner.ts';
import { readRemovedOutcomes } from './removed-outcomes.ts';
import { retryJob } from './retry-job.ts';

/** The packages that the bridge needs. */
export type BullmqClients = [typeof Bullmq, typeof Ioredis];

/** Reprise reconnects by itself, so the client must fail at once and never send a command twice. */
const REDIS_OPTIONS = {
  lazyConnect: true,
  retryStrategy: () => null,
  maxRetriesPerRequest: 0,
  // After a failover the connection is to a replica, and only a new one reaches the new primary.
  reconnectOnError: ({ message }: Error) => message.includes('READONLY'),
  commandTimeout: 30_000,
  connectionName: 'reprise',
};

/** A queue has at least one of these keys once it has a producer, a worker or a job. */
const KEYS_OF_A_QUEUE = ['meta', 'id', 'events', 'stalled-check', 'failed'];

/** Copies the failed jobs of one BullMQ queue, retries them, and reads how they end. */
export class BullmqConnection implements KnownOutcomes {
  readonly #queue: RedisQueue;
  readonly #scanner: FailedScanner;
  readonly #closed = new AbortController();
  /** Names the queue in a cursor, so that the cursor is not used if the options come to name another. */
  readonly #cursorPrefix: string;
  readonly #retry: (jobId: string) => Promise<void>;

  /** `source` identifies the server and the queue. */
  static async open(
    [bullmq, { Redis }]: BullmqClients,
    { url, queue: name, prefix = 'bull' }: BullmqOptions,
    source: string,
    cursor: string | null,
  ): Promise<BullmqConnection> {
    const redis = new Redis(url, REDIS_OPTIONS);
    // The client gives the reason for a failed connection only in this event.
    let reason: unknown;
    redis.on('error', (error) => {
      reason ??= error;
    });
    try {
      await redis.connect();
      const key = (part: string): string => `${prefix}:${name}:${part}`;
      const exists = await redis.exists(KEYS_OF_A_QUEUE.map(key));
      if (reason || !exists) throw new Error(`Redis has no BullMQ queue named "${name}" with the prefix "${prefix}"`);
      // Unless it is told not to, a `Queue` resets the queue's settings to its own defaults.
      const queue = new bullmq.Queue(name, { connection: redis, prefix, skipMetasUpdate: true });
      queue.on('error', () => {});
      await queue.waitUntilReady();
      // A worker with `maxStartedAttempts` would fail the job again without running it, unless that count is reset.
      const retry = (jobId: string): Promise<void> =>
        new bullmq.Job(queue, '', {}, {}, jobId).retry('failed', { resetAttemptsStarted: true });
      return new BullmqConnection({ redis, name, key }, retry, `${source} `, cursor);
    } catch (error) {
      redis.disconnect();
      throw reason ?? error;
    }
  }

  private constructor(
    queue: RedisQueue,
    retry: (jobId: string) => Promise<void>,
    cursorPrefix: string,
    cursor: string | null,
  ) {
    this.#queue = queue;
    this.#retry = retry;
    this.#cursorPrefix = cursorPrefix;
    const time = cursor?.startsWith(cursorPrefix) ? Number(cursor.slice(cursorPrefix.length)) : 0;
    this.#scanner = new FailedScanner(queue, time || 0, this.#closed.signal);
  }

  async receive(): Promise<Received> {
    const received = await this.#scanner.next();
    return { ...received, cursor: `${this.#cursorPrefix}${this.#scanner.cursor}` };
  }

  send(messages: readonly Outgoing[]): Promise<(Sent | Error)[]> {
    return Promise.all(messages.map(({ job }) => retryJob(this.#queue, job, this.#retry)));
  }

  async outcomesOf(ids: readonly string[]): Promise<SentOutcome[]> {
    const refs = ids.map(refOf);
    const jobIds = refs.map(({ jobId }) => jobId);
    const records = await readJobs(this.#queue, jobIds, ['failedReason']);
    const removed = jobIds.filter((_, index) => records[index]?.fields.timestamp !== refs[index]?.timestamp);
    const removedOutcomes = await readRemovedOutcomes(this.#queue, removed);
    return records.map(({ state, failedAt, fields }, index) => {
      const { jobId = '', timestamp } = refs[index] ?? {};
      if (fields.timestamp !== timestamp) return removedOutcomes.get(jobId) as SentOutcome;
      if (state !== 'failed') return state === 'completed' ? 'succeeded' : 'waiting';
      // If an attempt still waits although this failure is stored, then Redis has lost the retry.
      if (this.#scanner.isStored({ jobId, failedAt })) return new Error(reasonOf(fields.failedReason));
      this.#scanner.request(jobId);
      return 'waiting';
    });
  }

  async close(): Promise<void> {
    this.#closed.abort();
    this.#queue.redis.disconnect();
  }
}
