import { isStopped, type Move, NO_LEASE } from '../core/jobs/job-state.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { Dispatcher } from './jobs/dispatcher.ts';
import { Isolation } from './jobs/isolation.ts';
import { LeaseKeeper } from './jobs/lease-keeper.ts';
import { PayloadBudget } from './jobs/payload-budget.ts';
import { Producer } from './jobs/producer.ts';
import type { WorkerServices } from './jobs/queue-runner.ts';
import { QueueWorker } from './jobs/queue-worker.ts';
import { Recorder } from './jobs/recorder.ts';
import { recoverLeases } from './jobs/recover-leases.ts';
import { type Round, SHUTDOWN_PATIENCE_MS, type Task } from './jobs/run.ts';
import type { Runtime } from './runtime.ts';
import { Scheduler } from './schedules/scheduler.ts';
import { ROUND_MS, Upkeep } from './upkeep.ts';
import { WaitGroup } from './wait-group.ts';

/** How soon a replay takes note of its entries' outcomes. */
const OUTCOMES_MS = 20;

/** While an operator waits, this process prepares one chunk of a bulk action as the database works on another. */
const CHUNKS_AT_ONCE = 2;

/** While jobs run in a bounded round, how often it looks for what else has become due. */
const LOOK_AGAIN_MS = 100;

/** How long a shutdown waits for the database to take the last outcomes. */
const LAST_WRITES_MS = 5000;

/** Given where an instance lasts for one invocation, which may make only so many queries. */
export interface QueryBudget {
  /** Whether enough are left for one more chunk of a bulk action, and for the reply after it. */
  allowsChunk(): boolean;
  /** Why an export of so many entries would break off, or null if it would not. */
  refusalOfExport(total: number): Promise<string | null>;
  /** Counts the entries that bulk actions have recorded but not yet changed. Later runs will change them. */
  countUnapplied(): Promise<number>;
  /** Does work that later runs can finish. It stops the work, without an error, while queries remain for the reply. */
  runWhileAffordable(work: () => Promise<void>): Promise<void>;
}

/** What a host needs that decides for itself when to claim, to record and to tidy. */
export interface Parts {
  readonly workers: ReadonlyMap<string, QueueWorker>;
  readonly services: WorkerServices;
  readonly dispatcher: Dispatcher;
  readonly upkeep: Upkeep;
}

/** Ties the workers and the background routines of one instance together, and starts and stops them. */
export class Engine {
  readonly runtime: Runtime;
  readonly producer: Producer;
  readonly scheduler: Scheduler;
  /** The calls of the public interface that are in progress. */
  readonly calls: WaitGroup = new WaitGroup();
  readonly queryBudget: QueryBudget | undefined;
  /** Attempts that this process has recorded. */
  attempts = 0;
  readonly #background: boolean;
  readonly #workers = new Map<string, QueueWorker>();
  readonly #services: WorkerServices;
  readonly #dispatcher: Dispatcher;
  readonly #upkeep: Upkeep;
  #bulkWasClear = false;
  #stopping = false;
  /** Set once another process has migrated the database to a schema that this one does not know. */
  #newerSchema: RepriseError | null = null;

  /** Without `background`, nothing runs but in `runDue`. */
  constructor(runtime: Runtime, background: boolean, queryBudget?: QueryBudget) {
    this.queryBudget = queryBudget;
    this.runtime = runtime;
    this.#background = background;
    this.#dispatcher = new Dispatcher(runtime, this.#workers);
    this.producer = new Producer(runtime, this.#dispatcher, this.calls);
    this.scheduler = new Scheduler(runtime, (queue) => this.expect(queue));
    this.#services = {
      recorder: new Recorder(
        runtime,
        (moves) => this.moved(moves),
        () => this.#services.isolation.handlers.count > 0,
      ),
      leases: new LeaseKeeper(runtime),
      isolation: new Isolation(),
      payloads: new PayloadBudget(runtime.heapBytes),
      inFlight: new WaitGroup(),
      onReplayClaimed: () => this.#upkeep.feeder.runWithin(0),
    };
    this.#upkeep = new Upkeep(runtime, this.#services, {
      onMoved: (moves) => this.moved(moves),
      onNewerSchema: (error) => this.#haltFor(error),
    });
    // An invocation does not last, so its host writes the heartbeat, and its leases are never renewed.
    if (queryBudget) this.#upkeep.heartbeat.silent = true;
    else this.#services.leases.periodicTask.start();
    if (!background) return;
    this.#upkeep.start();
    this.scheduler.periodicTask.start();
  }

  /** Whether it is running, and nothing that jobs depend on failed at its latest try. Tidying and merging are not among those. */
  get healthy(): boolean {
    const periodicTasks = [
      this.#dispatcher.periodicTask,
      this.#services.leases.periodicTask,
      this.scheduler.periodicTask,
      this.#upkeep.watch,
      this.#upkeep.feeder,
    ];
    return (
      !this.#stopping &&
      !this.#newerSchema &&
      ![...periodicTasks, ...this.#workers.values()].some(({ failing }) => failing)
    );
  }

  /** Whether `stop` has been called. */
  get stopping(): boolean {
    return this.#stopping;
  }

  get parts(): Parts {
    return { workers: this.#workers, services: this.#services, dispatcher: this.#dispatcher, upkeep: this.#upkeep };
  }

  hasWorker(queue: string): boolean {
    return this.#workers.has(queue);
  }

  addWorker(queue: string, task: Task): void {
    if (this.#stopping) throw new RepriseError('closed', 'Reprise has been closed.');
    const worker = new QueueWorker(queue, task, this.#services);
    this.#workers.set(queue, worker);
    this.#upkeep.serve(queue);
    if (!this.#background || this.#newerSchema) return;
    worker.open();
    this.#dispatcher.periodicTask.start({ keepsAlive: true });
    this.runtime.store.hints?.listen((hinted) => this.#workers.get(hinted)?.wake('jobs'));
  }

  /** Takes note that this process has added a job which is due now. */
  expect(queue: string): void {
    this.#dispatcher.expect(queue, 0);
  }

  /** Keeps the process alive for a schedule that it has declared. */
  keepScheduling(): void {
    if (this.#background && !this.#stopping && !this.#newerSchema)
      this.scheduler.periodicTask.start({ keepsAlive: true });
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
    if (stoppedInFlight) this.#services.leases.checkNow();
    if (replayMayGoOn) this.#upkeep.feeder.runWithin(OUTCOMES_MS);
  }

  /** Brings what the database says about this process and its queues up to date. */
  publish(): Promise<void> {
    return this.#upkeep.publish();
  }

  /** Looks for work now, as after a queue is resumed. */
  lookAgain(): void {
    this.#dispatcher.periodicTask.runWithin(0);
    this.#upkeep.feeder.runWithin(0);
    this.scheduler.periodicTask.runWithin(0);
  }

  recoverLeases(): Promise<void> {
    return recoverLeases(this.runtime, this.#services);
  }

  /**
   * Finishes every bulk action that has been recorded. Under a ration it may leave the rest of this invocation's own
   * to later runs, and throws if it cannot finish an earlier one.
   */
  async applyBulkActions(): Promise<void> {
    const finished = await this.#upkeep.applyBulkActions(
      undefined,
      () => this.queryBudget?.allowsChunk() ?? true,
      this.queryBudget ? 1 : CHUNKS_AT_ONCE,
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
    // A test's round has no bound, and waits for its handlers before it looks again.
    const isBounded = withinMs < Infinity;
    const { inFlight } = this.#services;
    let tidyAt = 0;
    for (;;) {
      if (this.#newerSchema) throw this.#newerSchema;
      // Each time round, as a handler may have added a worker.
      if (!this.#stopping) for (const worker of this.#workers.values()) worker.open();
      if (performance.now() >= tidyAt) {
        await this.#upkeep.checkProcess();
        if (this.#newerSchema) throw this.#newerSchema;
        const untidy = await this.#upkeep.runMaintenance(0, () => left() > 0).catch(this.runtime.events.report);
        if (untidy) tidyAt = 0;
        else tidyAt = isBounded ? performance.now() + ROUND_MS : Infinity;
      }
      const tickAt = await this.scheduler.fire();
      const replayAt = await this.#upkeep.feed();
      const { woke, nextAt, nextAllowedAt } = await this.#dispatcher.poll();
      const busy = woke || inFlight.count > 0 || tidyAt === 0;
      await inFlight.idle(isBounded ? Math.min(left(), tidyAt === 0 ? 0 : LOOK_AGAIN_MS) : left());
      // A suspect is due but may not run yet, so looking again at once would find the same.
      if (this.#services.isolation.isPausing) await new Promise((resolve) => setTimeout(resolve, LOOK_AGAIN_MS));
      const stuck = [...this.#workers.values()].some(({ failing }) => failing);
      if (left() <= 0 || stuck || !(busy || Math.min(replayAt, tickAt) <= this.runtime.store.now()))
        return { jobAt: Math.min(nextAt, tickAt), pacedAt: Math.min(replayAt, nextAllowedAt) };
    }
  }

  /** Merges the search index for as long as `goOn` allows, unless that is done in the background. It never rejects. */
  async mergeSearchIndex(goOn: () => boolean): Promise<void> {
    if (!this.#background) await this.calls.during(() => this.#upkeep.mergeWhile(goOn));
  }

  /** Ends a round of `runDue`. In the background, the workers simply carry on. */
  async endRound(graceMs: number, round?: Round): Promise<void> {
    if (!this.#background) await this.#drain(graceMs, round);
  }

  /** Lets running jobs finish within the grace, releases the rest, and closes the database last. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    const stopped = this.#stopTasks();
    await this.#drain(graceMs);
    void this.calls.during(() =>
      Promise.all([stopped, this.#services.leases.periodicTask.stop()]).then(() => this.#upkeep.heartbeat.leave()),
    );
    await this.calls.idle(LAST_WRITES_MS);
    await this.runtime.store.close();
  }

  #stopTasks(): Promise<unknown> {
    return Promise.all([this.#dispatcher.periodicTask.stop(), this.scheduler.periodicTask.stop(), this.#upkeep.stop()]);
  }

  /** Starts nothing more. The jobs that are running keep their leases, and their outcomes are recorded. */
  #haltFor(newerSchema: RepriseError): void {
    this.#newerSchema = newerSchema;
    for (const worker of this.#workers.values()) worker.close();
    void this.calls.during(() => this.#stopTasks().then(() => this.#upkeep.heartbeat.leave()));
    // Without a background, the round that found it throws.
    if (this.#background) this.runtime.events.report(newerSchema);
  }

  async #drain(graceMs: number, round?: Round): Promise<void> {
    const { inFlight, leases } = this.#services;
    for (const worker of this.#workers.values()) worker.close();
    if (await inFlight.idle(graceMs)) return;
    for (const run of leases.runs) {
      if (round) run.endRound(round);
      else run.interrupt('shutdown');
    }
    await inFlight.idle(SHUTDOWN_PATIENCE_MS + LAST_WRITES_MS);
  }
}
