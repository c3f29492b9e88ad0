import { type Move, NO_LEASE, PRIORITY } from '../../core/jobs/job-state.ts';
import { isSuspect } from '../../core/jobs/suspects.ts';
import { PeriodicTask } from '../../core/periodic-task.ts';
import { readGates } from '../../store/queries/flow/gates.ts';
import { leaveGroupLanes } from '../../store/queries/groups/group-lanes.ts';
import { type NextDue, readNextDue, readQueuesWithJobs } from '../../store/queries/jobs/due-jobs.ts';
import type { Waits } from '../groups/group-claimer.ts';
import { OrderAdmitter } from '../order/order-admitter.ts';
import type { Runtime } from '../runtime.ts';
import type { WaitGroup } from '../wait-group.ts';
import type { Consumer } from './consumer.ts';
import { SuccessorReleaser } from './successor-releaser.ts';

/** How soon work added by another process is noticed. */
const POLL_MS = 200;

/** The poll interval while all queues are empty and the database notifies this process of new jobs. */
const HINTED_POLL_MS = 500;

/** With more queues than this, most are usually empty, so it is faster to ask first which queues have jobs. */
const FEW_QUEUES = 50;

type Wake = (worker: Consumer, what: 'jobs' | 'suspect') => void;

interface Polled {
  /** Whether any worker had something due. */
  readonly woke: boolean;
  /** Whether no job waits in any of the queues, due or not. */
  readonly empty: boolean;
  /** When a worker will next have something due. */
  readonly nextAt: number;
  /**
   * Like `nextAt`, but without the jobs that wait only for a rate limit or a breaker. Their worker sets its own timer.
   */
  readonly pollAt: number;
  /** The next time at which a rate limit allows a waiting job to start. */
  readonly nextAllowedAt: number;
}

const WAKE: Wake = (worker, what) => worker.wake(what);

/**
 * Wakes workers when their jobs are due. It does so at once for jobs that this process has written, and finds all other
 * jobs with one poll for all queues.
 */
export class Dispatcher {
  readonly periodicTask: PeriodicTask;
  readonly order: OrderAdmitter;
  readonly #runtime: Runtime;
  readonly #successors: SuccessorReleaser;
  readonly #workers: ReadonlyMap<string, Consumer>;

  /** `backgroundCalls` holds the work that a shutdown waits for. It is null if nothing may run in the background. */
  constructor(runtime: Runtime, workers: ReadonlyMap<string, Consumer>, backgroundCalls: WaitGroup | null) {
    this.order = new OrderAdmitter(runtime, backgroundCalls, (queue) => this.expect(queue, 0));
    this.#runtime = runtime;
    this.#successors = new SuccessorReleaser(runtime.store, backgroundCalls !== null);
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
    let dues = await readNextDue(store, await this.#queuesToPoll());
    let hasMoreArrivals = false;
    if (dues[0]?.hasArrivals) {
      hasMoreArrivals = await this.order.admitSome();
      dues = await readNextDue(store, await this.#queuesToPoll());
    }
    const withSuccessors = dues.filter(({ hasSuccessors }) => hasSuccessors).map(({ queue }) => queue);
    const released = withSuccessors.length > 0 && (await this.#successors.release(withSuccessors));
    if (released) dues = await readNextDue(store, await this.#queuesToPoll());
    // Rate limits and breakers are read only for the queues that have a due job.
    const waiting = dues.filter(({ first }) => first <= store.now());
    const gates = await readGates(
      store,
      waiting.map(({ queue }) => queue),
    );
    const waitsOf = await this.#readWaits(waiting);
    const ungrouped = dues.filter(({ queue, grouped }) => grouped < Infinity && this.#hasNoGroups(queue));
    await Promise.all(ungrouped.map(({ queue }) => leaveGroupLanes(store, queue)));
    const hasMore =
      hasMoreArrivals || released || ungrouped.length > 0 || [...waitsOf.values()].some((waits) => waits.hasMore);
    let woke = hasMore;
    let pollAt = hasMore ? store.now() : Infinity;
    let gateAt = Infinity;
    let nextAllowedAt = Infinity;
    for (const { queue, paused, ordinary, replay, bulkReplay, suspect, grouped, upcoming } of dues) {
      const worker = this.#workers.get(queue);
      if (!worker || paused) continue;
      const gate = gates.get(queue);
      if (gate) worker.runner.gate.learn(gate);
      const { jobAt, replayAt, breakerOpen } = worker.runner.gate.admission();
      const now = store.now();
      worker.runner.gate.replayShare.waiting = bulkReplay <= now;
      const waits = waitsOf.get(queue);
      if (waits) {
        // While some groups wait, a job of another group may become due.
        pollAt = Math.min(pollAt, upcoming);
        nextAllowedAt = Math.min(nextAllowedAt, waits.nextAllowedAt);
      }
      const firstJobAt = Math.min(ordinary, grouped);
      let suspectAt = jobAt;
      if (breakerOpen && suspect <= now) {
        if ((await worker.runner.gate.nextSuspect())?.isSingleReplay) suspectAt = replayAt;
        // A suspect may crash the process, so any other due job is a better probe for the open breaker.
        else if (firstJobAt <= now && (waits?.jobs ?? 0) <= now) suspectAt = Infinity;
      }
      for (const [what, dueAt, gateOpensAt] of [
        ['suspect', suspect, suspectAt],
        ['jobs', replay, replayAt],
        ['jobs', firstJobAt, jobAt],
      ] as const) {
        const passAt = Math.max(gateOpensAt, waits?.[what] ?? 0);
        // If no job was due, the gate was not read. The cached gate may show a probe that has ended since, so an
        // infinite wait is ignored.
        if (dueAt > now) pollAt = Math.min(pollAt, passAt === Infinity ? dueAt : Math.max(dueAt, passAt));
        else if (passAt > now) {
          worker.wakeAt(passAt, what);
          gateAt = Math.min(gateAt, passAt);
          if (passAt === replayAt) nextAllowedAt = Math.min(nextAllowedAt, passAt);
        } else if (!worker.isUnattended) {
          wake(worker, what);
          woke = true;
        }
      }
    }
    // A worker whose claim failed claims again even if nothing is due, so that the readiness check can pass again.
    for (const worker of this.#workers.values()) if (worker.failing) worker.wake('jobs');
    return { woke, empty: dues.length === 0, nextAt: Math.min(pollAt, gateAt), pollAt, nextAllowedAt };
  }

  /** Asks the workers of the queues that have groups or `globalConcurrency` when their due jobs may start. */
  async #readWaits(dues: readonly NextDue[]): Promise<Map<string, Waits>> {
    const now = this.#runtime.store.now();
    const reads = dues.flatMap(({ queue, paused, suspect }) => {
      const reading = paused ? null : this.#workers.get(queue)?.runner.gate.readWaits(suspect <= now);
      return reading ? [reading.then((waits) => [queue, waits] as const)] : [];
    });
    return new Map(await Promise.all(reads));
  }

  #hasNoGroups(queue: string): boolean {
    return this.#workers.get(queue)?.runner.definition.groups === null;
  }

  async #queuesToPoll(): Promise<string[]> {
    if (this.#workers.size <= FEW_QUEUES) return [...this.#workers.keys()];
    return (await readQueuesWithJobs(this.#runtime.store)).filter((queue) => this.#workers.has(queue));
  }

  /** Makes sure that a job which this process has just scheduled is claimed when it is due, after `waitMs`. */
  expect(queue: string, waitMs: number, what: 'jobs' | 'suspect' = 'jobs'): void {
    const worker = this.#workers.get(queue);
    if (waitMs > 0) {
      if (worker) this.periodicTask.runWithin(waitMs);
      return;
    }
    // While the breaker is open, a poll must decide whether the suspect or another job is sent as the probe.
    if (what === 'suspect' && worker?.runner.gate.admission().breakerOpen) this.periodicTask.runWithin(0);
    else worker?.wake(what);
    // Other processes are notified only if this one has no free slot. With a free slot, it would claim the job before
    // them.
    if (!worker?.hasFreeSlot) this.#runtime.store.hints?.send(queue);
  }

  /** Acts on another process's word that the queue has work. */
  takeHint(queue: string): void {
    const worker = this.#workers.get(queue);
    worker?.wake('jobs');
    if (worker?.runner.definition.order) this.order.admitSoon();
  }

  /**
   * If the queue's worker is idle, starts its claim synchronously, so that the claim can share the caller's
   * transaction.
   */
  wakeIfIdle(queue: string): void {
    const worker = this.#workers.get(queue);
    if (worker?.idle) worker.wake('jobs');
  }

  /** Calls `expect` for the jobs that these committed changes have scheduled. */
  expectMoved(moves: readonly Move[]): void {
    const now = this.#runtime.store.now();
    let last: Move['to'] = null;
    let lastOrdered: string | null = null;
    for (const { from, to } of moves) {
      // The change may have made another job the head of the key.
      if (from.orderKey !== null && from.queue !== lastOrdered) {
        lastOrdered = from.queue;
        this.expect(from.queue, 0);
      }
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
