import { type Move, NO_LEASE, PRIORITY } from '../../core/jobs/job-state.ts';
import { isSuspect } from '../../core/jobs/suspects.ts';
import { PeriodicTask } from '../../core/periodic-task.ts';
import { readGates } from '../../store/queries/flow/gates.ts';
import { readNextDue, readQueuesWithJobs } from '../../store/queries/jobs/due-jobs.ts';
import { readNextSuspect } from '../../store/queries/jobs/suspects.ts';
import type { Runtime } from '../runtime.ts';
import type { QueueWorker } from './queue-worker.ts';

/** How soon work added by another process is noticed. */
const POLL_MS = 200;

/** The same for empty queues, while hints tell of new jobs. */
const HINTED_POLL_MS = 500;

/** With more queues than this, most are usually empty, and it is quicker to ask which are not. */
const FEW_QUEUES = 50;

type Wake = (worker: QueueWorker, what: 'jobs' | 'suspect') => void;

interface Polled {
  /** Whether any worker had something due. */
  readonly woke: boolean;
  /** Whether no job waits in any of the queues, due or not. */
  readonly empty: boolean;
  /** When a worker will next have something due. */
  readonly nextAt: number;
  /** The same without the jobs that wait only for their gate, as their worker keeps that time itself. */
  readonly pollAt: number;
  /** The next turn of a rate limit that a job waits for. */
  readonly nextAllowedAt: number;
}

const WAKE: Wake = (worker, what) => worker.wake(what);

/** Wakes workers when their jobs are due: at once for this process's own writes, else by one poll for all queues. */
export class Dispatcher {
  readonly periodicTask: PeriodicTask;
  readonly #runtime: Runtime;
  readonly #workers: ReadonlyMap<string, QueueWorker>;

  constructor(runtime: Runtime, workers: ReadonlyMap<string, QueueWorker>) {
    this.#runtime = runtime;
    this.#workers = workers;
    this.periodicTask = new PeriodicTask(async () => {
      const { pollAt, empty } = await this.poll();
      return Math.min(
        empty && runtime.store.hints?.isListening() ? HINTED_POLL_MS : POLL_MS,
        pollAt - runtime.store.now(),
      );
    }, runtime.events.report);
  }

  /** Wakes the workers that have something due. */
  async poll(wake: Wake = WAKE): Promise<Polled> {
    const { store, queues } = this.#runtime;
    await queues.publish();
    const dues = await readNextDue(store, await this.#queuesToPoll());
    // An idle queue has no use for its gate.
    const waiting = dues.filter(({ first }) => first <= store.now());
    const gates = await readGates(
      store,
      waiting.map(({ queue }) => queue),
    );
    let woke = false;
    let pollAt = Infinity;
    let gateAt = Infinity;
    let nextAllowedAt = Infinity;
    for (const { queue, paused, ordinary, replay, bulkReplay, suspect } of dues) {
      const worker = this.#workers.get(queue);
      if (!worker || paused) continue;
      const gate = gates.get(queue);
      if (gate) worker.runner.gate.learn(gate);
      const { jobAt, replayAt, breakerOpen } = worker.runner.gate.admission();
      const now = store.now();
      worker.runner.gate.replayShare.waiting = bulkReplay <= now;
      let suspectAt = jobAt;
      if (breakerOpen && suspect <= now) {
        if ((await readNextSuspect(store, queue))?.isSingleReplay) suspectAt = replayAt;
        // A suspect has made an attempt and may not survive the next, so any other job is a better probe.
        else if (ordinary <= now) suspectAt = Infinity;
      }
      for (const [what, dueAt, passAt] of [
        ['suspect', suspect, suspectAt],
        ['jobs', replay, replayAt],
        ['jobs', ordinary, jobAt],
      ] as const) {
        // With nothing due the gate was not read, and a probe that it last showed in flight may have ended.
        if (dueAt > now) pollAt = Math.min(pollAt, passAt === Infinity ? dueAt : Math.max(dueAt, passAt));
        else if (passAt > now) {
          worker.wakeAt(passAt, what);
          gateAt = Math.min(gateAt, passAt);
          if (passAt === replayAt) nextAllowedAt = Math.min(nextAllowedAt, passAt);
        } else {
          wake(worker, what);
          woke = true;
        }
      }
    }
    // A claim that failed is tried again even with nothing due, so that readiness recovers.
    for (const worker of this.#workers.values()) if (worker.failing) worker.wake('jobs');
    return { woke, empty: dues.length === 0, nextAt: Math.min(pollAt, gateAt), pollAt, nextAllowedAt };
  }

  async #queuesToPoll(): Promise<string[]> {
    if (this.#workers.size <= FEW_QUEUES) return [...this.#workers.keys()];
    return (await readQueuesWithJobs(this.#runtime.store)).filter((queue) => this.#workers.has(queue));
  }

  /** Takes note of a job that this process has just scheduled. */
  expect(queue: string, waitMs: number, what: 'jobs' | 'suspect' = 'jobs'): void {
    const worker = this.#workers.get(queue);
    if (waitMs > 0) {
      if (worker) this.periodicTask.runWithin(waitMs);
      return;
    }
    // Behind an open breaker, only a poll can tell whether a suspect is the best probe.
    if (what === 'suspect' && worker?.runner.gate.admission().breakerOpen) this.periodicTask.runWithin(0);
    else worker?.wake(what);
    // A worker here that has a slot free will be there first.
    if (!worker?.hasFreeSlot) this.#runtime.store.hints?.send(queue);
  }

  /** Has a worker with nothing to do start a claim, before this returns. */
  wakeIfIdle(queue: string): void {
    const worker = this.#workers.get(queue);
    if (worker?.idle) worker.wake('jobs');
  }

  /** Takes note of the jobs that committed moves have scheduled. */
  expectMoved(moves: readonly Move[]): void {
    const now = this.#runtime.store.now();
    let last: Move['to'] = null;
    for (const { to } of moves) {
      if (!to || to.dueAt === null || to.token !== NO_LEASE) continue;
      if (to.priority === PRIORITY.bulkReplay) this.#expectReplay(to.queue);
      const alreadyWoken = last?.queue === to.queue && last.losses === to.losses && (last.dueAt ?? 0) <= now;
      if (!alreadyWoken) this.expect(to.queue, to.dueAt - now, isSuspect(to) ? 'suspect' : 'jobs');
      last = to;
    }
  }

  #expectReplay(queue: string): void {
    const worker = this.#workers.get(queue);
    if (worker) worker.runner.gate.replayShare.waiting = true;
  }
}
