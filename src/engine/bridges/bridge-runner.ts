import type { Bridge, BridgeConnection, Received } from '../../core/bridges/bridge.ts';
import { SentMessage } from '../../core/bridges/settling.ts';
import { parseId } from '../../core/id.ts';
import { unlessAborted } from '../../core/jobs/abortable.ts';
import { HoldQueue, Snooze } from '../../core/jobs/handler-signals.ts';
import type { Job } from '../../core/jobs/job.ts';
import type { Move } from '../../core/jobs/job-state.ts';
import { readThrown } from '../../core/jobs/read-thrown.ts';
import { LIMITS } from '../../core/limits.ts';
import { PeriodicTask } from '../../core/periodic-task.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import { registerBridge } from '../../store/queries/bridges/bridge-states.ts';
import { pruneOrigins } from '../../store/queries/bridges/origins.ts';
import type { Runtime } from '../runtime.ts';
import { WaitGroup } from '../wait-group.ts';
import { recordDown, recordUp } from './bridge-health.ts';
import { Intake } from './intake.ts';
import { markOf } from './mark.ts';
import { receiveAll } from './receive-all.ts';
import { Settler } from './settler.ts';

const FIRST_RECONNECT_MS = 250;
const LONGEST_RECONNECT_MS = 10_000;
const STORE_RETRY_MS = 500;

/** A connection counts as working once it has lasted this long, so that one which always fails soon is shown as down. */
const STEADY_MS = 500;
const UPKEEP_MS = 10_000;

/** How soon after a send the settler looks at its target. The send must have been recorded by then. */
const FIRST_LOOK_MS = 100;

/** What a bridge tells the engine. */
export interface BridgeListener {
  onMoved(moves: readonly Move[]): void;
  /** Whether the queue's jobs can be sent now. */
  onConnected(connected: boolean): void;
}

/** Keeps one queue's bridge connected in this process. It takes in the dead letters, sends jobs back, and settles them. */
export class BridgeRunner {
  readonly #runtime: Runtime;
  readonly #queue: string;
  readonly #bridge: Bridge;
  readonly #listener: BridgeListener;
  readonly #stopping = new AbortController();
  readonly #intakes = new WaitGroup();
  readonly #connector: PeriodicTask;
  readonly #settler: PeriodicTask;
  readonly #upkeep: PeriodicTask;
  #connection: BridgeConnection | null = null;
  #connectedAt = 0;
  #isSteady = false;
  /** Connections in a row that failed before they were steady. */
  #failures = 0;

  constructor(runtime: Runtime, queue: string, bridge: Bridge, listener: BridgeListener) {
    this.#runtime = runtime;
    this.#queue = queue;
    this.#bridge = bridge;
    this.#listener = listener;
    const { report } = runtime.events;
    const settler = new Settler(runtime, queue, this.#intakes, listener.onMoved);
    this.#connector = new PeriodicTask(() => this.#runConnection(), report);
    this.#upkeep = new PeriodicTask(() => this.#keepUp(), report);
    this.#settler = new PeriodicTask(async () => {
      const connection = this.#connection;
      const goOn = (): boolean => this.#connection === connection && !this.#stopping.signal.aborted;
      return connection ? settler.step(connection, goOn) : UPKEEP_MS;
    }, report);
  }

  start(): void {
    for (const task of [this.#connector, this.#settler, this.#upkeep]) task.start();
  }

  /** Stops once the dead letters in hand are stored and acknowledged. Jobs can still be sent until `close`. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([this.#connector.stop(), this.#settler.stop(), this.#upkeep.stop()]);
  }

  async close(): Promise<void> {
    const connection = this.#connection;
    this.#connection = null;
    // A connection that cannot be closed is already lost.
    await connection?.close().catch(() => {});
  }

  /** The queue's batch handler. */
  async send(jobs: readonly Job[]): Promise<(SentMessage | Error)[]> {
    const later = (): Snooze => new Snooze(FIRST_RECONNECT_MS);
    if (!this.#connection) throw later();
    const { installationId } = this.#runtime;
    const messages = jobs.map((job) => {
      const marked = { id: parseId('job', job.id) as number, createdAt: job.createdAt.getTime() };
      return { job, mark: markOf(installationId, marked, job.attempt, job.body) };
    });
    const results = await this.#connection.send(messages).catch((error: unknown) => {
      throw error instanceof HoldQueue ? later() : error;
    });
    this.#settler.runWithin(FIRST_LOOK_MS);
    return results.map((result) => {
      if (result instanceof HoldQueue) return later();
      return result instanceof Error ? result : new SentMessage(result);
    });
  }

  /** Connects, and takes in dead letters until the connection is lost. Returns the wait before the next connection. */
  async #runConnection(): Promise<number> {
    const { signal } = this.#stopping;
    // A broker may count each delivery, and drop a message after some. So nothing is received unless the database can write.
    const cursor = await registerBridge(this.#runtime.store, this.#queue);
    try {
      const connection = await unlessAborted(this.#connect(cursor), signal);
      this.#listener.onConnected(true);
      this.#settler.runWithin(0);
      this.#upkeep.runWithin(STEADY_MS);
      return await receiveAll(connection, (received) => this.#intakes.during(() => this.#store(received)), signal);
    } catch (error) {
      if (signal.aborted) return 0;
      this.#listener.onConnected(false);
      const wasSteady = this.#isSteady;
      this.#isSteady = false;
      await this.close();
      if (wasSteady) return FIRST_RECONNECT_MS;
      await this.#noteFailure(error);
      return Math.min(FIRST_RECONNECT_MS * 2 ** this.#failures, LONGEST_RECONNECT_MS);
    }
  }

  async #connect(cursor: string | null): Promise<BridgeConnection> {
    const connection = await this.#bridge.connect({ cursor });
    this.#connection = connection;
    this.#connectedAt = performance.now();
    if (this.#stopping.signal.aborted) await this.close();
    return connection;
  }

  /** Keeps the letters until the database takes them. Giving them back would make the broker deliver them in a loop. */
  async #store(received: Received): Promise<void> {
    const intake = new Intake(this.#runtime, this.#queue, received, this.#listener.onMoved);
    for (let tries = 0; ; tries++) {
      try {
        return await intake.store();
      } catch (error) {
        this.#stopping.signal.throwIfAborted();
        if (tries === 0) this.#runtime.events.report(error);
        await this.#runtime.sleep(STORE_RETRY_MS);
      }
    }
  }

  async #noteFailure(error: unknown): Promise<void> {
    const { store, redactor, events } = this.#runtime;
    const reason = redactor.clean(readThrown(error).message, LIMITS.messageLength);
    if (this.#failures++ === 0)
      events.report(new RepriseError('unavailable', `The bridge of the queue "${this.#queue}" is down: ${reason}`));
    await recordDown(store, this.#queue, reason);
  }

  async #keepUp(): Promise<number> {
    if (!this.#connection) return UPKEEP_MS;
    const untilSteadyMs = this.#connectedAt + STEADY_MS - performance.now();
    if (untilSteadyMs > 0) return untilSteadyMs;
    const { store } = this.#runtime;
    const justConnected = !this.#isSteady || this.#upkeep.failing;
    this.#isSteady = true;
    this.#failures = 0;
    await recordUp(store, this.#queue, justConnected);
    await pruneOrigins(store, this.#queue);
    return UPKEEP_MS;
  }
}
