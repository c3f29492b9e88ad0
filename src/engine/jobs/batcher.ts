import { formatId } from '../../core/id.ts';
import type { BatchHandler, Handler, Job } from '../../core/jobs/job.ts';
import { isInstance, property } from '../../core/jobs/read-thrown.ts';

interface Member {
  readonly job: Job;
  readonly resolve: (outcome: unknown) => void;
}

/** Sends the jobs that start together to one call of a handler. Each keeps its own lease, timeout and outcome. */
export class Batcher {
  /** The slots of unfinished batches that hold no job. They count as taken, so that calls are bounded too. */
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

  /** Takes note that a job's attempt is over, which it can be although the handler never returns. */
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
    // Frozen, as outcomes would go to the wrong jobs if a handler sorted its list.
    const returned = await this.#handler(Object.freeze(jobs), {
      now: this.#now,
      get signal() {
        return sent.signal;
      },
    });
    if (!Array.isArray(returned)) return jobs.map(() => (isInstance(returned, Error) ? returned : undefined));
    if (returned.length === jobs.length) return returned;
    // No job will await them, and one that rejected unheard would end the process.
    void Promise.allSettled(returned);
    throw new Error(
      `A batch's handler must return one outcome for each job. It gave ${returned.length} for ${jobs.length}`,
    );
  }
}

/** A batch that has gone to the handler. Its jobs may end one by one. */
class SentBatch {
  readonly #jobs: readonly Job[];
  readonly #left = new Set<string>();
  #controller: AbortController | undefined;
  /** The job whose signal it listens to. With one at a time, a large batch makes no signal for each. */
  #watched: Job | undefined;
  #unwatched: number;
  #abortedSignal: AbortSignal | undefined;

  constructor(jobs: readonly Job[]) {
    this.#jobs = jobs;
    this.#unwatched = jobs.length;
  }

  /** Aborts once no job is left that could use the handler's work, unless they all ended in good order. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      this.#watchNext();
    }
    return this.#controller.signal;
  }

  /** Gives the number of jobs that remain. */
  leave(jobId: string): number {
    this.#left.add(jobId);
    if (this.#watched?.id === jobId) this.#watchNext();
    return this.#jobs.length - this.#left.size;
  }

  /** From the last job back, as jobs mostly end from the first on. */
  #watchNext(): void {
    this.#watched = undefined;
    while (this.#unwatched > 0) {
      const job = this.#jobs[--this.#unwatched] as Job;
      if (this.#left.has(job.id)) continue;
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

/** An outcome may be written as `Promise.allSettled` gives it. */
function resultOf(outcome: unknown): unknown {
  if (isInstance(outcome, Error)) throw outcome;
  const status = property(outcome, 'status');
  if (status === 'rejected' && 'reason' in Object(outcome)) throw property(outcome, 'reason');
  return status === 'fulfilled' && 'value' in Object(outcome) ? resultOf(property(outcome, 'value')) : outcome;
}
