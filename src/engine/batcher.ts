import { formatId } from '../core/id.ts';
import type { BatchHandler, Handler, Job } from '../core/job.ts';
import { isInstance, property } from '../core/read-thrown.ts';

interface Member {
  readonly job: Job;
  readonly resolve: (outcome: unknown) => void;
}

/** A batch that has gone to the handler. */
interface Sent {
  readonly emptySlots: number;
  unended: number;
}

/** Sends the jobs that start together to one call of a handler. Each keeps its own lease, timeout and outcome. */
export class Batcher {
  /** The slots that batches on their way have left empty. They count as taken, so that calls are bounded too. */
  emptySlots = 0;
  readonly size: number;
  readonly #handler: BatchHandler;
  readonly #now: () => number;
  readonly #sent = new Map<string, Sent>();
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
    this.#sent.delete(jobId);
    if (sent && --sent.unended === 0) this.emptySlots -= sent.emptySlots;
  }

  readonly #send = (): void => {
    const members = this.#gathering;
    if (members.length === 0) return;
    this.#gathering = [];
    const jobs = members.map(({ job }) => job);
    const sent = { emptySlots: this.size - jobs.length, unended: jobs.length };
    this.emptySlots += sent.emptySlots;
    for (const { id } of jobs) this.#sent.set(id, sent);
    const outcomes = this.#call(jobs);
    for (const [index, { resolve }] of members.entries()) resolve(outcomes.then((all) => all[index]).then(resultOf));
  };

  async #call(jobs: readonly Job[]): Promise<readonly unknown[]> {
    let signal: AbortSignal | undefined;
    // Frozen, as outcomes would go to the wrong jobs if a handler sorted its list.
    const returned = await this.#handler(Object.freeze(jobs), {
      now: this.#now,
      get signal() {
        signal ??= whenAllAborted(jobs);
        return signal;
      },
    });
    if (!Array.isArray(returned)) return jobs.map(() => (isInstance(returned, Error) ? returned : undefined));
    if (returned.length === jobs.length) return returned;
    throw new Error(
      `A batch's handler must return one outcome for each job. It gave ${returned.length} for ${jobs.length}`,
    );
  }
}

/** An outcome may be written as `Promise.allSettled` gives it. */
function resultOf(outcome: unknown): unknown {
  if (isInstance(outcome, Error)) throw outcome;
  const status = property(outcome, 'status');
  if (status === 'rejected' && 'reason' in Object(outcome)) throw property(outcome, 'reason');
  return status === 'fulfilled' && 'value' in Object(outcome) ? resultOf(property(outcome, 'value')) : outcome;
}

function whenAllAborted(jobs: readonly Job[]): AbortSignal {
  const controller = new AbortController();
  // It listens to one job at a time, so a large batch makes no signal for each.
  const watch = (from: number): void => {
    let index = from;
    while (jobs[index]?.signal.aborted) index++;
    const next = jobs[index];
    if (next) next.signal.addEventListener('abort', () => watch(index));
    else controller.abort(jobs.at(-1)?.signal.reason);
  };
  watch(0);
  return controller.signal;
}
