import { setTimeout as sleep } from 'node:timers/promises';
import type { Received } from '../../core/bridges/bridge.ts';
import { deadLetterOf, LETTER_FIELDS, type RedisQueue, readJobs } from './bullmq-jobs.ts';

const POLL_MS = 200;
const IDS_IN_A_PAGE = 2000;
const JOBS_IN_A_BATCH = 500;

/**
 * `finishedOn` is from a worker's clock, so a job can appear behind the cursor. Each poll looks back a little, and a
 * wide scan looks back much further.
 */
const OVERLAP_MS = { poll: 1000, wide: 3_600_000 };
const WIDE_SCAN_EVERY_MS = 30_000;

/** A member of the failed set. */
interface Failure {
  readonly jobId: string;
  readonly failedAt: number;
}

/** Finds a queue's failed jobs by the time that they failed. It changes nothing in Redis. */
export class FailedScanner {
  readonly #queue: RedisQueue;
  readonly #closed: AbortSignal;
  /** For each job within the overlap, the time of its latest failure that is stored. */
  readonly #stored = new Map<string, number>();
  /** Jobs that are known to have failed, wherever they are in the set. */
  readonly #requested = new Set<string>();
  /** What the last scan found and has not been received, oldest first. */
  #found: Failure[] = [];
  #cursor: number;
  #nextWideScanAt = 0;
  /** Where the last scan started, how many failures the set had from there, and the latest of them. */
  #scanned = '';

  constructor(queue: RedisQueue, cursor: number, closed: AbortSignal) {
    this.#queue = queue;
    this.#cursor = cursor;
    this.#closed = closed;
  }

  get cursor(): number {
    return this.#cursor;
  }

  isStored({ jobId, failedAt }: Failure): boolean {
    return this.#stored.get(jobId) === failedAt;
  }

  /** Makes a later call of `next` read this job. */
  request(jobId: string): void {
    this.#requested.add(jobId);
  }

  /** Waits for failures that are not stored yet. */
  async next(): Promise<Omit<Received, 'cursor'>> {
    while (this.#found.length === 0 && this.#requested.size === 0) {
      this.#found = await this.#scan();
      if (this.#found.length === 0) await sleep(POLL_MS, undefined, { signal: this.#closed });
    }
    const found = this.#found.splice(0, JOBS_IN_A_BATCH);
    const requested = [...this.#requested].slice(0, JOBS_IN_A_BATCH);
    const jobIds = [...new Set([...found.map(({ jobId }) => jobId), ...requested])];
    const failed = (await readJobs(this.#queue, jobIds, LETTER_FIELDS))
      .map((record, index) => ({ ...record, jobId: jobIds[index] as string }))
      .filter(({ state }) => state === 'failed');
    // A worker whose clock is ahead must not move the cursor past the failures of the others.
    this.#cursor = Math.max(this.#cursor, Math.min(found.at(-1)?.failedAt ?? 0, Date.now()));
    return {
      letters: failed.map((record) => deadLetterOf(this.#queue.name, record.jobId, record)),
      acknowledge: () => {
        // The set can name a job whose data is gone. It counts as stored, so that it is not read again and again.
        for (const { jobId, failedAt } of [...found, ...failed]) this.#stored.set(jobId, failedAt);
        for (const jobId of requested) this.#requested.delete(jobId);
      },
    };
  }

  async #scan(): Promise<Failure[]> {
    const isWide = performance.now() >= this.#nextWideScanAt;
    const from = this.#cursor - OVERLAP_MS[isWide ? 'wide' : 'poll'];
    if (isWide) {
      this.#nextWideScanAt = performance.now() + WIDE_SCAN_EVERY_MS;
      for (const [jobId, failedAt] of this.#stored) if (failedAt < from) this.#stored.delete(jobId);
    }
    // Without this, an idle queue's last burst of failures would be listed on every poll.
    const { redis, key } = this.#queue;
    const summary = await Promise.all([
      redis.zcount(key('failed'), from, '+inf'),
      // The count alone stays the same when one job leaves the set and another joins it.
      redis.zrevrange(key('failed'), 0, 0, 'WITHSCORES'),
    ]);
    const range = JSON.stringify([from, ...summary]);
    if (!isWide && range === this.#scanned) return [];
    this.#scanned = range;
    const pages: Failure[][] = [];
    let start = String(from);
    for (;;) {
      const page = await this.#range(start, '+inf', IDS_IN_A_PAGE);
      const last = page[IDS_IN_A_PAGE - 1]?.failedAt;
      pages.push(page.filter(({ failedAt }) => failedAt !== last));
      if (last === undefined) return pages.flat().filter((failure) => !this.isStored(failure));
      // A page can end among jobs with the same time, and an offset would skip some if others were removed meanwhile.
      pages.push(await this.#range(String(last), String(last), -1));
      start = `(${last}`;
    }
  }

  async #range(from: string, to: string, count: number): Promise<Failure[]> {
    const { redis, key } = this.#queue;
    const reply = await redis.zrangebyscore(key('failed'), from, to, 'WITHSCORES', 'LIMIT', 0, count);
    return Array.from({ length: reply.length / 2 }, (_, index) => ({
      jobId: reply[2 * index] as string,
      failedAt: Number(reply[2 * index + 1]),
    }));
  }
}
