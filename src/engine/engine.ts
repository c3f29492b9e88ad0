import { isStopped, type Move, NO_LEASE } from '../core/job-state.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { Activity } from './activity.ts';
import { Dispatcher } from './dispatcher.ts';
import { Isolation } from './isolation.ts';
import { LeaseKeeper } from './lease-keeper.ts';
import { Producer } from './producer.ts';
import { type Crew, QueueWorker } from './queue-worker.ts';
import { Recorder } from './recorder.ts';
import { recoverLeases } from './recover-leases.ts';
import { SHUTDOWN_PATIENCE_MS, type Task } from './run.ts';
import type { Runtime } from './runtime.ts';
import { Scheduler } from './scheduler.ts';
import { ROUND_MS, Upkeep } from './upkeep.ts';

/** How soon a replay takes note of its entries' outcomes. */
const OUTCOMES_MS = 20;

/** While an operator waits, this process prepares one chunk of a bulk action as the database works on another. */
const CHUNKS_AT_ONCE = 2;

/** How long a shutdown waits for the database to take the last outcomes. */
const LAST_WRITES_MS = 5000;

/** Given where an instance lasts for one invocation, which may make only so many queries. */
export interface Ration {
  /** Whether enough are left for one more chunk of a bulk action, and for the reply after it. */
  allowsChunk(): boolean;
  /** Why an export of so many entries would break off, or null if it would not. */
  refusalOfExport(total: number): Promise<string | null>;
}

/** What a host needs that decides for itself when to claim, to record and to tidy. */
export interface Parts {
  readonly workers: ReadonlyMap<string, QueueWorker>;
  readonly crew: Crew;
  readonly dispatcher: Dispatcher;
  readonly upkeep: Upkeep;
}

/** Ties the workers and the background routines of one instance together, and starts and stops them. */
export class Engine {
  readonly runtime: Runtime;
  readonly producer: Producer;
  readonly scheduler: Scheduler;
  /** The calls of the public interface that are in progress. */
  readonly calls: Activity = new Activity();
  readonly ration: Ration | undefined;
  /** Attempts that this process has recorded. */
  attempts = 0;
  readonly #background: boolean;
  readonly #workers = new Map<string, QueueWorker>();
  readonly #crew: Crew;
  readonly #dispatcher: Dispatcher;
  readonly #upkeep: Upkeep;
  #bulkWasClear = false;
  #stopping = false;

  /** Without `background`, nothing runs but in `runDue`. */
  constructor(runtime: Runtime, background: boolean, ration?: Ration) {
    this.ration = ration;
    this.runtime = runtime;
    this.#background = background;
    this.#dispatcher = new Dispatcher(runtime, this.#workers);
    this.producer = new Producer(runtime, this.#dispatcher, this.calls);
    this.scheduler = new Scheduler(runtime, (queue) => this.expect(queue));
    this.#crew = {
      recorder: new Recorder(
        runtime,
        (moves) => this.moved(moves),
        () => this.#crew.isolation.handlers.count > 0,
      ),
      leases: new LeaseKeeper(runtime),
      isolation: new Isolation(),
      activity: new Activity(),
    };
    this.#upkeep = new Upkeep(runtime, this.#crew, this.#workers, (moves) => this.moved(moves));
    // An invocation is no worker that lasts, so its host says who serves the queues.
    this.#upkeep.presence.silent = ration !== undefined;
    if (!background) return;
    this.#upkeep.start();
    this.scheduler.routine.start();
  }

  /** Whether it is running, and nothing in the background failed at its latest try. */
  get healthy(): boolean {
    const routines = [
      this.#dispatcher.routine,
      this.#crew.leases.routine,
      this.scheduler.routine,
      ...this.#upkeep.routines,
    ];
    return !this.#stopping && ![...routines, ...this.#workers.values()].some(({ failing }) => failing);
  }

  /** Whether `stop` has been called. */
  get stopping(): boolean {
    return this.#stopping;
  }

  get parts(): Parts {
    return { workers: this.#workers, crew: this.#crew, dispatcher: this.#dispatcher, upkeep: this.#upkeep };
  }

  hasWorker(queue: string): boolean {
    return this.#workers.has(queue);
  }

  addWorker(queue: string, task: Task): void {
    if (this.#stopping) throw new RepriseError('closed', 'Reprise has been closed.');
    const worker = new QueueWorker(queue, task, this.#crew);
    this.#workers.set(queue, worker);
    if (!this.#background) return;
    worker.open();
    this.#dispatcher.routine.start({ keepsAlive: true });
    this.#upkeep.watch.runWithin(0);
    this.#upkeep.feeder.runWithin(0);
    this.#upkeep.chores.runWithin(ROUND_MS);
    this.runtime.store.hints?.listen((hinted) => this.#workers.get(hinted)?.wake('jobs'));
  }

  /** Takes note that this process has added a job which is due now. */
  expect(queue: string): void {
    this.#dispatcher.expect(queue, 0);
  }

  /** Keeps the process alive for a schedule that it has declared. */
  keepScheduling(): void {
    if (this.#background && !this.#stopping) this.scheduler.routine.start({ keepsAlive: true });
  }

  /** Acts on moves that this process has committed. */
  moved(moves: readonly Move[]): void {
    let stoppedInFlight = false;
    let replayMayGoOn = false;
    for (const move of moves) {
      if (move.attempt) this.attempts++;
      stoppedInFlight ||= move.to !== null && move.to.token !== NO_LEASE && isStopped(move.to.status);
      replayMayGoOn ||= move.from.replayId !== null;
      this.runtime.events.announce(move);
    }
    this.#dispatcher.expectMoved(moves);
    if (moves.length > 0) this.#upkeep.chores.runWithin(ROUND_MS);
    if (stoppedInFlight) this.#crew.leases.checkNow();
    if (replayMayGoOn) this.#upkeep.feeder.runWithin(OUTCOMES_MS);
  }

  /** Brings what the database says about this process and its queues up to date. */
  publish(): Promise<void> {
    return this.#upkeep.publish();
  }

  /** Looks for work now, as after a queue is resumed. */
  lookAgain(): void {
    this.#dispatcher.routine.runWithin(0);
    this.#upkeep.feeder.runWithin(0);
    this.scheduler.routine.runWithin(0);
  }

  recoverLeases(): Promise<void> {
    return recoverLeases(this.runtime, this.#crew);
  }

  /**
   * Finishes every bulk action that has been recorded. Under a ration it may leave the rest of this invocation's own
   * to later runs, and throws if it cannot finish an earlier one.
   */
  async applyBulkActions(): Promise<void> {
    const finished = await this.#upkeep.applyBulkActions(
      undefined,
      () => this.ration?.allowsChunk() ?? true,
      this.ration ? 1 : CHUNKS_AT_ONCE,
    );
    this.#bulkWasClear ||= finished;
    if (this.#bulkWasClear) return;
    throw new RepriseError(
      'unavailable',
      'An earlier bulk action is still being applied, so this one was not begun. Each try takes that one further.',
    );
  }

  /**
   * Runs everything that is due, and what that makes due, for at most `withinMs`. Gives the next times at which a
   * job is due, and at which a replay or a rate limit lets more go.
   */
  runDue(withinMs: number): Promise<{ jobAt: number; pacedAt: number }> {
    return this.calls.during(() => this.#runDue(withinMs));
  }

  async #runDue(withinMs: number): Promise<{ jobAt: number; pacedAt: number }> {
    const deadline = performance.now() + withinMs;
    const left = (): number => (this.#stopping ? 0 : deadline - performance.now());
    let untidy = true;
    for (;;) {
      // Each time round, as a handler may have added a worker.
      if (!this.#stopping) for (const worker of this.#workers.values()) worker.open();
      if (untidy) {
        await this.#upkeep.keepWatch();
        untidy = await this.#upkeep.doChores(0, () => left() > 0);
      }
      const tickAt = await this.scheduler.fire();
      const replayAt = await this.#upkeep.feed();
      const { woke, nextAt, turnAt } = await this.#dispatcher.poll();
      await this.#crew.activity.idle(left());
      const stuck = [...this.#workers.values()].some(({ failing }) => failing);
      if (left() <= 0 || stuck || !(woke || untidy || Math.min(replayAt, tickAt) <= this.runtime.store.now()))
        return { jobAt: Math.min(nextAt, tickAt), pacedAt: Math.min(replayAt, turnAt) };
    }
  }

  /** Ends a round of `runDue`. In the background, the workers simply carry on. */
  async endRound(graceMs: number): Promise<void> {
    if (!this.#background) await this.#drain(graceMs);
  }

  /** Lets running jobs finish within the grace, releases the rest, and closes the database last. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    const stopped = [this.#dispatcher.routine.stop(), this.scheduler.routine.stop(), this.#upkeep.stop()];
    await this.#drain(graceMs);
    void this.calls.during(() =>
      Promise.all([...stopped, this.#crew.leases.routine.stop()]).then(() => this.#upkeep.presence.leave()),
    );
    await this.calls.idle(LAST_WRITES_MS);
    await this.runtime.store.close();
  }

  async #drain(graceMs: number): Promise<void> {
    const { activity, leases } = this.#crew;
    for (const worker of this.#workers.values()) worker.close();
    if (await activity.idle(graceMs)) return;
    for (const run of leases.runs) run.interrupt('shutdown');
    await activity.idle(SHUTDOWN_PATIENCE_MS + LAST_WRITES_MS);
  }
}
