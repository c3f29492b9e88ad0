import { parseId } from '../../core/id.ts';
import type { Move } from '../../core/jobs/job-state.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import type { Runtime } from '../runtime.ts';
import { noSuchJob } from './result-of.ts';
import { ResultWaiters, type WaitLimits } from './result-waiters.ts';

/** How soon the end of a job in another process is noticed. */
const POLL_MS = 50;

/** The poll interval of an instance that may make only a limited number of queries. */
const BUDGETED_POLL_MS = 1000;

/** Lets callers wait for the results of jobs, whichever process runs them. */
export class Results {
  readonly #runtime: Runtime;
  readonly #pollMs: number;
  readonly #byQueue = new Map<string, ResultWaiters>();
  #closed = false;

  constructor(runtime: Runtime, hasQueryBudget: boolean) {
    this.#runtime = runtime;
    this.#pollMs = hasQueryBudget ? BUDGETED_POLL_MS : POLL_MS;
  }

  async wait(queue: string, publicId: string, limits: WaitLimits): Promise<unknown> {
    if (this.#closed) throw new RepriseError('closed', 'Reprise has been closed.');
    const id = parseId('job', publicId);
    if (id === null) throw noSuchJob(publicId, queue);
    const { store, events } = this.#runtime;
    const waiters = this.#byQueue.get(queue) ?? new ResultWaiters(store, queue, this.#pollMs, events.report);
    this.#byQueue.set(queue, waiters);
    return waiters.wait(id, limits);
  }

  /** Takes note of the changes that this process has committed. */
  observe(moves: readonly Move[]): void {
    if (this.#byQueue.size > 0) for (const move of moves) this.#byQueue.get(move.from.queue)?.observe(move);
  }

  /** Reads the jobs one last time, because some of them may have ended during the shutdown. It never rejects. */
  async readAll(): Promise<void> {
    await Promise.allSettled([...this.#byQueue.values()].map((waiters) => waiters.readAll()));
  }

  close(): void {
    this.#closed = true;
    for (const waiters of this.#byQueue.values()) waiters.close();
  }
}
