import type { Bridge } from '../core/bridges/bridge.ts';
import { isStopped, type Move, NO_LEASE } from '../core/jobs/job-state.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { BridgeRunner } from './bridges/bridge-runner.ts';
import type { Consumer } from './jobs/consumer.ts';
import { Dispatcher } from './jobs/dispatcher.ts';
import { Isolation } from './jobs/isolation.ts';
import { LeaseKeeper } from './jobs/lease-keeper.ts';
import { PayloadBudget } from './jobs/payload-budget.ts';
import { Producer } from './jobs/producer.ts';
import { QueueWorker } from './jobs/queue-worker.ts';
import { Recorder } from './jobs/recorder.ts';
import { recoverLeases } from './jobs/recover-leases.ts';
import { Results } from './jobs/results.ts';
import { type Round, type Run, SHUTDOWN_PATIENCE_MS, type Task } from './jobs/run.ts';
import type { WorkerServices } from './jobs/worker-services.ts';
import type { Parts } from './parts.ts';
import { PullQueues } from './pull/pull-queues.ts';
import { type NextWork, runDueWork } from './run-due-work.ts';
import type { Runtime } from './runtime.ts';
import { Scheduler } from './schedules/scheduler.ts';
import { UPKEEP_INTERVAL_MS, Upkeep } from './upkeep.ts';
import { WaitGroup } from './wait-group.ts';

/** How soon a bulk replay's progress is updated after one of its entries has changed. */
const REPLAY_UPDATE_MS = 20;

/** Two chunks of a bulk action are applied at once, so that one is prepared while the database writes the other. */
const CHUNKS_AT_ONCE = 2;

/** How long a shutdown waits for the database to take the last outcomes. */
const LAST_WRITES_MS = 5000;

/** The limit on queries of an instance that lasts for only one invocation, as in a Cloudflare Worker. */
export interface QueryBudget {
  /** Whether enough queries are left to apply one more chunk of a bulk action and then send the reply. */
  allowsChunk(): boolean;
  /** Explains why an export of `total` entries could not finish within the limit. Returns null if it could. */
  refusalOfExport(total: number): Promise<string | null>;
  /** Counts the entries that a bulk action has recorded but not yet changed. Later runs will change them. */
  countUnapplied(actionId: number): Promise<number>;
  /** Does work that later runs can finish. It stops the work, without an error, while queries remain for the reply. */
  runWhileAffordable(work: () => Promise<void>): Promise<void>;
}

/** Creates and connects the workers and the background tasks of one Reprise instance, and starts and stops them. */
export class Engine {
  readonly runtime: Runtime;
  readonly producer: Producer;
  readonly scheduler: Scheduler;
  readonly results: Results;
  readonly pull: PullQueues;
  /** The calls of the public interface that are in progress. */
  readonly calls: WaitGroup = new WaitGroup();
  readonly queryBudget: QueryBudget | undefined;
  /** Attempts that this process has recorded. */
  attempts = 0;
  readonly #background: boolean;
  readonly #workers = new Map<string, QueueWorker>();
  /** The workers, and the claimers of the pull queues that are being served. */
  readonly #consumers = new Map<string, Consumer>();
  /** Each worker's own part of `inFlight`. */
  readonly #inFlightOf = new WeakMap<QueueWorker, WaitGroup>();
  readonly #bridges: BridgeRunner[] = [];
  readonly #services: WorkerServices;
  readonly #dispatcher: Dispatcher;
  readonly #upkeep: Upkeep;
  #stopping = false;
  /** Set once another process has migrated the database to a schema that this one does not know. */
  #newerSchema: RepriseError | null = null;

  /** If `background` is false, jobs, schedules and upkeep run only when the caller asks, for example with `runDue`. */
  constructor(runtime: Runtime, background: boolean, queryBudget?: QueryBudget) {
    this.queryBudget = queryBudget;
    this.runtime = runtime;
    this.#background = background;
    this.#dispatcher = new Dispatcher(runtime, this.#consumers, background ? this.calls : null);
    this.producer = new Producer(runtime, this.#dispatcher, this.calls);
    this.scheduler = new Scheduler(runtime, (queue) => this.expect(queue));
    this.results = new Results(runtime, queryBudget !== undefined);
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
      onPullTimeout: (job, result) => this.pull.observe(job, result),
    };
    this.pull = new PullQueues(runtime, this.#services, {
      serve: (queue, claimer) => this.#serve(queue, claimer),
      unserve: (queue) => this.#unserve(queue),
      poll: () => this.#dispatcher.poll(),
    });
    this.#upkeep = new Upkeep(runtime, this.#services, this.#dispatcher.order, {
      onMoved: (moves) => this.moved(moves),
      onNewerSchema: (error) => this.#haltFor(error),
    });
    // An instance with a query budget lasts for only one invocation. It never renews its leases, and the code that
    // handles the invocation writes the heartbeat.
    if (queryBudget) this.#upkeep.heartbeat.silent = true;
    else this.#services.leases.periodicTask.start();
    if (!background) return;
    this.#upkeep.start();
    this.scheduler.periodicTask.start();
  }

  /**
   * Whether the engine is running, and every task that jobs depend on succeeded on its latest run. Failures of
   * maintenance or of merging the search index do not count.
   */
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

  get runsInBackground(): boolean {
    return this.#background;
  }

  /** Whether `stop` has been called. */
  get stopping(): boolean {
    return this.#stopping;
  }

  /** Throws if another process has migrated the database to a schema that this version does not know. */
  throwIfNewerSchema(): void {
    if (this.#newerSchema) throw this.#newerSchema;
  }

  get parts(): Parts {
    return { workers: this.#workers, services: this.#services, dispatcher: this.#dispatcher, upkeep: this.#upkeep };
  }

  hasWorker(queue: string): boolean {
    return this.#workers.has(queue);
  }

  addWorker(queue: string, task: Task): void {
    if (this.#stopping) throw new RepriseError('closed', 'Reprise has been closed.');
    const inFlight = new WaitGroup(this.#services.inFlight);
    const worker = new QueueWorker(queue, task, { ...this.#services, inFlight });
    this.#inFlightOf.set(worker, inFlight);
    this.#workers.set(queue, worker);
    this.pull.drop(queue);
    if (this.#background && !this.#newerSchema) worker.open();
    this.#serve(queue, worker);
  }

  /** Starts the background work that a queue needs while something here takes its jobs. */
  #serve(queue: string, consumer: Consumer): void {
    this.#consumers.set(queue, consumer);
    this.#upkeep.serve(queue);
    if (!this.#background || this.#newerSchema) return;
    this.#dispatcher.periodicTask.start({ keepsAlive: this.#workers.size > 0 });
    this.runtime.store.hints?.listen((hinted) => this.#dispatcher.takeHint(hinted));
  }

  #unserve(queue: string): void {
    this.#consumers.delete(queue);
    this.#upkeep.unserve(queue);
    if (this.#consumers.size === 0) void this.#dispatcher.periodicTask.stop();
  }

  /** Starts the bridge of a queue that has just been given its worker. The worker claims only while it is connected. */
  addBridge(queue: string, bridge: Bridge): BridgeRunner {
    const worker = this.#workers.get(queue) as QueueWorker;
    const runner = new BridgeRunner(this.runtime, queue, bridge, {
      onMoved: (moves) => this.moved(moves),
      onConnected: (connected) => {
        if (connected && !this.#stopping && !this.#newerSchema) worker.open();
        else worker.close();
        worker.wake('jobs');
      },
    });
    this.#bridges.push(runner);
    worker.close();
    if (!this.#newerSchema) runner.start();
    return runner;
  }

  /**
   * Removes the queue's worker at once, so that another can be added. It then gives that worker's running jobs `graceMs`
   * to finish, and puts the others back in the queue.
   */
  async removeWorker(queue: string, graceMs: number): Promise<void> {
    const worker = this.#workers.get(queue) as QueueWorker;
    this.#workers.delete(queue);
    this.#unserve(queue);
    this.runtime.queues.withdrawWorker(queue);
    worker.close();
    await this.#finishRuns(this.#inFlightOf.get(worker) as WaitGroup, graceMs, (run) => {
      if (run.belongsTo(worker.runner.task)) run.interrupt('shutdown');
    });
    if (!this.#stopping) await this.calls.during(() => this.publish()).catch(this.runtime.events.report);
  }

  /** Wakes a worker for a job that this process has just added and that is due now. */
  expect(queue: string): void {
    this.#dispatcher.expect(queue, 0);
  }

  /** Stops the process from exiting while it is idle, because it has declared a schedule that it must fire. */
  keepScheduling(): void {
    if (this.#background && !this.#stopping && !this.#newerSchema)
      this.scheduler.periodicTask.start({ keepsAlive: true });
  }

  /** Emits the events for job changes that this process has committed, and wakes the tasks that the changes affect. */
  moved(moves: readonly Move[]): void {
    let stoppedInFlight = false;
    let affectsReplay = false;
    for (const move of moves) {
      if (move.attempt) this.attempts++;
      stoppedInFlight ||= move.to !== null && move.to.token !== NO_LEASE && isStopped(move.to.status);
      affectsReplay ||= move.from.replayId !== null;
      this.runtime.events.announce(move);
    }
    this.#dispatcher.expectMoved(moves);
    this.results.observe(moves);
    if (moves.length > 0) this.#upkeep.maintenance.runWithin(UPKEEP_INTERVAL_MS);
    if (stoppedInFlight) this.#services.leases.checkNow();
    if (affectsReplay) this.#upkeep.feeder.runWithin(REPLAY_UPDATE_MS);
  }

  /** Writes this process's queue definitions and its heartbeat to the database. */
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

  /** Applies a bulk action. Returns false if a query budget leaves part of it to later invocations. */
  applyBulkAction(actionId: number): Promise<boolean> {
    return this.#upkeep.applyBulkActions(
      { actionId },
      () => this.queryBudget?.allowsChunk() ?? true,
      this.queryBudget ? 1 : CHUNKS_AT_ONCE,
    );
  }

  /** Runs all due work, including work that becomes due meanwhile, for at most `withinMs`. */
  runDue(withinMs: number): Promise<NextWork> {
    return this.calls.during(() => runDueWork(this, withinMs));
  }

  /** Merges the search index while `goOn` returns true, unless a background task does that. It never rejects. */
  async mergeSearchIndex(goOn: () => boolean): Promise<void> {
    if (!this.#background) await this.calls.during(() => this.#upkeep.mergeWhile(goOn));
  }

  /**
   * Waits for the jobs that `runDue` started, and interrupts them after `graceMs`. Background workers are not stopped.
   */
  async endRound(graceMs: number, round?: Round): Promise<void> {
    if (!this.#background) await this.#drain(graceMs, round);
  }

  /** Gives running jobs `graceMs` to finish, puts the others back in their queues, and then closes the database. */
  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    const stopped = this.#stopTasks();
    await this.#drain(graceMs);
    void this.calls.during(() =>
      Promise.all([stopped, this.#services.leases.periodicTask.stop()]).then(() => this.#upkeep.heartbeat.leave()),
    );
    void this.calls.during(() => this.results.readAll());
    await this.calls.idle(LAST_WRITES_MS);
    this.results.close();
    await Promise.all(this.#bridges.map((bridge) => bridge.close()));
    await this.runtime.store.close();
  }

  #stopTasks(): Promise<unknown> {
    this.pull.close();
    return Promise.all([
      this.#dispatcher.periodicTask.stop(),
      this.scheduler.periodicTask.stop(),
      this.#upkeep.stop(),
      ...this.#bridges.map((bridge) => bridge.stop()),
    ]);
  }

  /** Stops starting new work. The jobs that are running keep their leases, and their outcomes are recorded. */
  #haltFor(newerSchema: RepriseError): void {
    this.#newerSchema = newerSchema;
    for (const worker of this.#workers.values()) worker.close();
    void this.calls.during(() => this.#stopTasks().then(() => this.#upkeep.heartbeat.leave()));
    // A connection that stayed open would keep dead letters from the other processes.
    for (const bridge of this.#bridges) void bridge.stop().then(() => bridge.close());
    // Without background tasks, `runDue` throws this error to its caller instead.
    if (this.#background) this.runtime.events.report(newerSchema);
  }

  async #drain(graceMs: number, round?: Round): Promise<void> {
    for (const worker of this.#workers.values()) worker.close();
    await this.#finishRuns(this.#services.inFlight, graceMs, (run) =>
      round ? run.endRound(round) : run.interrupt('shutdown'),
    );
  }

  async #finishRuns(inFlight: WaitGroup, graceMs: number, interrupt: (run: Run) => void): Promise<void> {
    if (await inFlight.idle(graceMs)) return;
    for (const run of this.#services.leases.runs) interrupt(run);
    await inFlight.idle(SHUTDOWN_PATIENCE_MS + LAST_WRITES_MS);
  }
}
