import { formatId } from '../../core/id.ts';
import type { BatchHandler, Handler, Job } from '../../core/jobs/job.ts';
import { isInstance, property } from '../../core/jobs/read-thrown.ts';

interface Member {
  readonly job: Job;
  readonly resolve: (outcome: unknown) => void;
}

/** Sends the jobs that start together to one call of a handler. Each keeps its own lease, timeout and outcome. */
export class Batcher {
  /**
   * The number of slots in running batches that have no running job. The worker counts them as taken, so that
   * `concurrency` limits the number of handler calls and not only the number of jobs.
   */
  emptySlots = 0;
  readonly size: number;
  readonly #handler: BatchHandler;
  readonly #now: () => number;
  readonly #sent = new Map<string, SentBatch>();
  #gathering: Member[] = [];

  constructor(handler: BatchHandler, size: number, now: () => number) {
    this.#handler = handler;
    this.size = size;
    this.#now = now;
  }

  /** Runs one job as part of a batch. */
  readonly join: Handler = (job) =>
    new Promise((resolve) => {
      if (this.#gathering.push({ job, resolve }) === this.size) this.#send();
      else if (this.#gathering.length === 1) setImmediate(this.#send);
    });

  /**
   * Records that a job's attempt has ended. This can happen before the handler returns, for example after a timeout.
   */
  leave(id: number): void {
    const jobId = formatId('job', id);
    const sent = this.#sent.get(jobId);
    if (!sent) return;
    this.#sent.delete(jobId);
    this.emptySlots += sent.leave(jobId) === 0 ? 1 - this.size : 1;
  }

  readonly #send = (): void => {
    const members = this.#gathering;
    if (members.length === 0) return;
    this.#gathering = [];
    const jobs = members.map(({ job }) => job);
    const sent = new SentBatch(jobs);
    this.emptySlots += this.size - jobs.length;
    for (const { id } of jobs) this.#sent.set(id, sent);
    const outcomes = this.#call(jobs, sent);
    for (const [index, { resolve }] of members.entries()) resolve(outcomes.then((all) => all[index]).then(resultOf));
  };

  async #call(jobs: readonly Job[], sent: SentBatch): Promise<readonly unknown[]> {
    // The list is frozen because outcomes are matched to jobs by position, so a handler must not sort it.
    const returned = await this.#handler(Object.freeze(jobs), {
      now: this.#now,
      get signal() {
        return sent.signal;
      },
    });
    if (!Array.isArray(returned)) return jobs.map(() => (isInstance(returned, Error) ? returned : undefined));
    if (returned.length === jobs.length) return returned;
    // Nothing else awaits these promises, and an unhandled rejection would end the process.
    void Promise.allSettled(returned);
    throw new Error(
      `A batch's handler must return one outcome for each job. It gave ${returned.length} for ${jobs.length}`,
    );
  }
}

/** A batch that has gone to the handler. Its jobs may end one by one. */
class SentBatch {
  readonly #jobs: readonly Job[];
  readonly #ended = new Set<string>();
  #controller: AbortController | undefined;
  /**
   * The one job whose signal the batch listens to. Watching one job at a time avoids creating a signal for every job.
   */
  #watched: Job | undefined;
  #unwatched: number;
  #abortedSignal: AbortSignal | undefined;

  constructor(jobs: readonly Job[]) {
    this.#jobs = jobs;
    this.#unwatched = jobs.length;
  }

  /** Aborts when every job has either ended or been aborted, and the batch has seen at least one of them abort. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      this.#watchNext();
    }
    return this.#controller.signal;
  }

  /** Records that a job has ended, and returns the number of jobs that are still running. */
  leave(jobId: string): number {
    this.#ended.add(jobId);
    if (this.#watched?.id === jobId) this.#watchNext();
    return this.#jobs.length - this.#ended.size;
  }

  /** Watches the last job that is still running. Jobs usually end in order, so the watched job rarely has to change. */
  #watchNext(): void {
    this.#watched = undefined;
    while (this.#unwatched > 0) {
      const job = this.#jobs[--this.#unwatched] as Job;
      if (this.#ended.has(job.id)) continue;
      const { signal } = job;
      if (signal.aborted) this.#abortedSignal = signal;
      else {
        this.#watched = job;
        signal.addEventListener('abort', () => {
          this.#abortedSignal = signal;
          if (this.#watched === job) this.#watchNext();
        });
        return;
      }
    }
    if (this.#abortedSignal) this.#controller?.abort(this.#abortedSignal.reason);
  }
}

/** Returns a job's result, or throws its error. It also accepts the objects that `Promise.allSettled` returns. */
function resultOf(outcome: unknown): unknown {
  if (isInstance(outcome, Error)) throw outcome;
  const status = property(outcome, 'status');
  if (status === 'rejected' && 'reason' in Object(outcome)) throw property(outcome, 'reason');
  return status === 'fulfilled' && 'value' in Object(outcome) ? resultOf(property(outcome, 'value')) : outcome;
}
