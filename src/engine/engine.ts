import { isStopped, type Move, NO_LEASE } from '../core/job-state.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { Activity } from './activity.ts';
import { applyNextChunk } from './apply-bulk-actions.ts';
import { Dispatcher } from './dispatcher.ts';
import { feedReplays } from './feed-replays.ts';
import { Housekeeper } from './housekeeper.ts';
import { Isolation } from './isolation.ts';
import { LeaseKeeper } from './lease-keeper.ts';
import { Presence } from './presence.ts';
import { Producer } from './producer.ts';
import { type Crew, QueueWorker } from './queue-worker.ts';
import { Recorder } from './recorder.ts';
import { recoverLeases } from './recover-leases.ts';
import { Routine } from './routine.ts';
import { SHUTDOWN_PATIENCE_MS, type Task } from './run.ts';
import type { Runtime } from './runtime.ts';

const UPKEEP_MS = 1000;
const FEED_POLL_MS = 500;

/** How soon a replay takes note of its entries' outcomes. */
const OUTCOMES_MS = 20;

/** A bulk action that its own process has not finished by then is taken up by any other. */
const ABANDONED_BULK_MS = 5000;

/** How long a shutdown waits for the database to take the last outcomes. */
const LAST_WRITES_MS = 5000;

/** Ties the workers and the background routines of one instance together, and starts and stops them. */
export class Engine {
  readonly runtime: Runtime;
  readonly producer: Producer;
  /** The calls of the public interface that are in progress. */
  readonly calls: Activity = new Activity();
  /** Attempts that this process has recorded. */
  attempts = 0;
  readonly #background: boolean;
  readonly #workers = new Map<string, QueueWorker>();
  readonly #crew: Crew;
  readonly #dispatcher: Dispatcher;
  readonly #presence: Presence;
  readonly #housekeeper: Housekeeper;
  readonly #feeder: Routine;
  readonly #upkeep: Routine;
  #stopping = false;

  /** Without `background`, nothing runs but in `runDue`. */
  constructor(runtime: Runtime, background: boolean) {
    this.runtime = runtime;
    this.#background = background;
    this.#dispatcher = new Dispatcher(runtime, this.#workers);
    this.producer = new Producer(runtime, this.#dispatcher, this.calls);
    this.#housekeeper = new Housekeeper(runtime.store);
    this.#presence = new Presence(runtime);
    this.#crew = {
      recorder: new Recorder(runtime, (moves) => this.moved(moves)),
      leases: new LeaseKeeper(runtime),
      isolation: new Isolation(),
      activity: new Activity(),
    };
    const { report } = runtime.events;
    this.#feeder = new Routine(async () => Math.min(FEED_POLL_MS, (await this.#feed()) - runtime.store.now()), report);
    this.#upkeep = new Routine(async () => ((await this.#keepUp(ABANDONED_BULK_MS)) ? 10 : UPKEEP_MS), report);
    if (!background) return;
    this.#upkeep.start();
    this.#feeder.start();
  }

  /** Whether it is running, and nothing in the background failed at its latest try. */
  get healthy(): boolean {
    return !this.#stopping && ![...this.#routines, ...this.#workers.values()].some(({ failing }) => failing);
  }

  /** Whether `stop` has been called. */
  get stopping(): boolean {
    return this.#stopping;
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
    this.#feeder.runWithin(0);
    this.#upkeep.runWithin(0);
    this.runtime.store.hints?.listen((hinted) => this.#workers.get(hinted)?.wake('jobs'));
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
    if (stoppedInFlight) this.#crew.leases.checkNow();
    if (replayMayGoOn) this.#feeder.runWithin(OUTCOMES_MS);
  }

  /** Brings what the database says about this process and its queues up to date. */
  async publish(): Promise<void> {
    await this.runtime.queues.publish();
    if (!this.#stopping) await this.#presence.beat([...this.#workers.keys()]);
  }

  /** Looks for work now, as after a queue is resumed. */
  lookAgain(): void {
    this.#dispatcher.routine.runWithin(0);
    this.#feeder.runWithin(0);
  }

  recoverLeases(): Promise<void> {
    return recoverLeases(this.runtime, this.#crew);
  }

  /** Applies the bulk actions recorded up to a time, for as long as `goOn` allows. */
  async applyBulkActions(recordedBy = Number.MAX_SAFE_INTEGER, goOn = (): boolean => true): Promise<void> {
    while (goOn()) {
      const moves = await applyNextChunk(this.runtime, recordedBy);
      if (!moves) return;
      this.moved(moves);
    }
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
      if (untidy) untidy = await this.#keepUp(0, () => left() > 0);
      const replayAt = await this.#feed();
      const { woke, nextAt, turnAt } = await this.#dispatcher.poll();
      await this.#crew.activity.idle(left());
      const stuck = [...this.#workers.values()].some(({ failing }) => failing);
      if (left() <= 0 || stuck || !(woke || untidy || replayAt <= this.runtime.store.now()))
        return { jobAt: nextAt, pacedAt: Math.min(replayAt, turnAt) };
    }
  }

  /** Ends a round of `runDue`. In the background, the workers simply carry on. */
  async endRound(graceMs: number): Promise<void> {
    if (!this.#background) await this.#drain(graceMs);
  }

  /** Lets running jobs finish within the grace, releases the rest, and closes the database last. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    const stopped = [this.#dispatcher.routine, this.#feeder, this.#upkeep].map((routine) => routine.stop());
    await this.#drain(graceMs);
    void this.calls.during(() =>
      Promise.all([...stopped, this.#crew.leases.routine.stop()]).then(() => this.#presence.leave()),
    );
    await this.calls.idle(LAST_WRITES_MS);
    await this.runtime.store.close();
  }

  get #routines(): Routine[] {
    return [this.#dispatcher.routine, this.#feeder, this.#upkeep, this.#crew.leases.routine];
  }

  async #drain(graceMs: number): Promise<void> {
    const { activity, leases } = this.#crew;
    for (const worker of this.#workers.values()) worker.close();
    if (await activity.idle(graceMs)) return;
    for (const run of leases.runs) run.interrupt('shutdown');
    await activity.idle(SHUTDOWN_PATIENCE_MS + LAST_WRITES_MS);
  }

  async #feed(): Promise<number> {
    const { moves, nextAt } = await feedReplays(this.runtime, [...this.#workers.keys()]);
    this.#dispatcher.expectMoved(moves);
    return nextAt;
  }

  /** One round of upkeep. Gives whether more is waiting. */
  async #keepUp(bulkAgeMs: number, goOn = (): boolean => !this.#stopping): Promise<boolean> {
    const { store } = this.runtime;
    if (this.#workers.size > 0) await this.publish();
    // After an outage every lease may look lapsed. Their holders get one round to renew them or to settle.
    if (!this.#upkeep.failing) await this.recoverLeases();
    await this.applyBulkActions(store.now() - bulkAgeMs, goOn);
    return this.#housekeeper.tidy([...this.#workers.values()]);
  }
}
