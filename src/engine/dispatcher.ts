import type { Move } from '../core/job-state.ts';
import { NO_LEASE } from '../core/job-state.ts';
import { readNextDue } from '../store/queries/due-jobs.ts';
import { readGates } from '../store/queries/gates.ts';
import type { QueueWorker } from './queue-worker.ts';
import { Routine } from './routine.ts';
import type { Runtime } from './runtime.ts';

/** How soon work added by another process is noticed. */
export const POLL_MS = 200;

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
    // An idle queue has no use for its gate.
    const waiting = dues.filter(({ ordinary, suspect }) => Math.min(ordinary, suspect) <= store.now());
    const gates = await readGates(
      store,
      waiting.map(({ queue }) => queue),
    );
    const now = store.now();
    let woke = false;
    let nextAt = Infinity;
    for (const { queue, paused, ordinary, replay, suspect } of dues) {
      const worker = this.#workers.get(queue);
      if (!worker || paused) continue;
      const gate = gates.get(queue);
      if (gate) worker.gate.learn(gate);
      const { jobAt, replayAt } = worker.gate.passage();
      const jobsAt = Math.min(Math.max(ordinary, jobAt), Math.max(replay, replayAt));
      for (const [what, dueAt] of [
        ['suspect', Math.max(suspect, jobAt)],
        ['jobs', jobsAt],
      ] as const) {
        if (dueAt > now) nextAt = Math.min(nextAt, dueAt);
        else {
          worker.wake(what);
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
    if (waitMs > 0) {
      if (worker) this.routine.runWithin(waitMs);
      return;
    }
    worker?.wake(what);
    // A worker here that has a slot free will be there first.
    if (!worker?.hasFreeSlot) this.#runtime.store.hints?.send(queue);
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
