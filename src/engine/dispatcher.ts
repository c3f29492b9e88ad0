import type { Move } from '../core/job-state.ts';
import { NO_LEASE } from '../core/job-state.ts';
import { readNextDue } from '../store/queries/leases.ts';
import type { QueueWorker } from './queue-worker.ts';
import { Routine } from './routine.ts';
import type { Runtime } from './runtime.ts';

/** How soon work added by another process is noticed. */
const POLL_MS = 200;

/** Wakes workers when their jobs are due: at once for this process's own writes, else by one poll for all queues. */
export class Dispatcher {
  readonly routine: Routine;
  readonly #runtime: Runtime;
  readonly #workers: ReadonlyMap<string, QueueWorker>;

  constructor(runtime: Runtime, workers: ReadonlyMap<string, QueueWorker>) {
    this.#runtime = runtime;
    this.#workers = workers;
    this.routine = new Routine(
      async () => Math.min(POLL_MS, (await this.poll()).nextAt - runtime.store.now()),
      runtime.events.report,
    );
  }

  /** Wakes the workers that have something due. Gives whether any had, and the next time that one will. */
  async poll(): Promise<{ woke: boolean; nextAt: number }> {
    const { store, queues } = this.#runtime;
    await queues.publish();
    const dues = await readNextDue(store, [...this.#workers.keys()]);
    const now = store.now();
    let woke = false;
    let nextAt = Infinity;
    for (const { queue, ordinary, suspect } of dues) {
      const worker = this.#workers.get(queue);
      for (const [what, dueAt] of [
        ['suspect', suspect],
        ['jobs', ordinary],
      ] as const) {
        if (dueAt > now) nextAt = Math.min(nextAt, dueAt);
        else {
          worker?.wake(what);
          woke = true;
        }
      }
    }
    // A claim that failed is tried again even with nothing due, so that readiness recovers.
    for (const worker of this.#workers.values()) if (worker.failing) worker.wake('jobs');
    return { woke, nextAt };
  }

  /** Takes note of a job that this process has just scheduled. */
  expect(queue: string, waitMs: number, what: 'jobs' | 'suspect' = 'jobs'): void {
    const worker = this.#workers.get(queue);
    if (waitMs <= 0) worker?.wake(what);
    else if (worker) this.routine.runWithin(waitMs);
  }

  /** Takes note of the jobs that committed moves have scheduled. */
  expectMoved(moves: readonly Move[]): void {
    const now = this.#runtime.store.now();
    let last: Move['to'] = null;
    for (const { to } of moves) {
      if (!to || to.dueAt === null || to.token !== NO_LEASE) continue;
      const alreadyWoken = last?.queue === to.queue && last.losses === to.losses && (last.dueAt ?? 0) <= now;
      if (!alreadyWoken) this.expect(to.queue, to.dueAt - now, to.losses > 0 ? 'suspect' : 'jobs');
      last = to;
    }
  }
}
