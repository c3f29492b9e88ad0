import type { Move } from '../core/jobs/job-state.ts';
import { PeriodicTask } from '../core/periodic-task.ts';
import { hasCode, type RepriseError } from '../core/reprise-error.ts';
import { requireKnownSchema } from '../store/migrate.ts';
import type { BulkScope } from '../store/queries/dlq/bulk-actions.ts';
import { applyNextChunk } from './dlq/apply-bulk-actions.ts';
import { SegmentMerger } from './dlq/segment-merger.ts';
import { Housekeeper } from './housekeeper.ts';
import { recoverLeases } from './jobs/recover-leases.ts';
import type { WorkerServices } from './jobs/worker-services.ts';
import type { OrderAdmitter } from './order/order-admitter.ts';
import { Heartbeat } from './queues/heartbeat.ts';
import { feedReplays } from './replays/feed-replays.ts';
import { startAutoReplays } from './replays/start-auto-replays.ts';
import type { Runtime } from './runtime.ts';

export const UPKEEP_INTERVAL_MS = 1000;
/** The time between maintenance runs while this process changes no job. */
const IDLE_INTERVAL_MS = 4000;
const FEED_POLL_MS = 1000;
const MERGE_POLL_MS = 30_000;

/** If the process that recorded a bulk action has not finished it after this time, any other process continues it. */
const ABANDONED_BULK_MS = 5000;

/** The callbacks through which upkeep reports to the engine. */
interface Listener {
  onMoved(moves: readonly Move[]): void;
  onNewerSchema(error: RepriseError): void;
}

/**
 * The background work that all processes share. Each kind is a separate periodic task, so one that fails or is slow
 * does not delay the others.
 */
export class Upkeep {
  /** Checks the schema version, writes the heartbeat, and recovers jobs whose lease has expired. */
  readonly watch: PeriodicTask;
  readonly feeder: PeriodicTask;
  readonly autoReplayer: PeriodicTask;
  readonly maintenance: PeriodicTask;
  readonly merger: PeriodicTask;
  readonly heartbeat: Heartbeat;
  readonly housekeeper: Housekeeper;
  readonly #runtime: Runtime;
  readonly #services: WorkerServices;
  /** The queues that this process serves. */
  readonly #served: string[] = [];
  readonly #listener: Listener;
  readonly #segments: SegmentMerger;
  #stopping = false;

  constructor(runtime: Runtime, services: WorkerServices, order: OrderAdmitter, listener: Listener) {
    this.#runtime = runtime;
    this.#services = services;
    this.#listener = listener;
    this.housekeeper = new Housekeeper(runtime, order);
    this.heartbeat = new Heartbeat(runtime);
    const { report } = runtime.events;
    this.watch = new PeriodicTask(() => this.checkProcess().then(() => UPKEEP_INTERVAL_MS), report);
    this.feeder = new PeriodicTask(
      async () => Math.min(FEED_POLL_MS, (await this.feed()) - runtime.store.now()),
      report,
    );
    this.autoReplayer = new PeriodicTask(
      async () => Math.min(UPKEEP_INTERVAL_MS, (await this.startAutoReplays()) - runtime.store.now()),
      report,
    );
    this.#segments = new SegmentMerger(runtime.store);
    this.merger = new PeriodicTask(async () => (await this.#segments.step()) ?? MERGE_POLL_MS, report);
    this.maintenance = new PeriodicTask(
      async () => ((await this.runMaintenance(ABANDONED_BULK_MS, () => !this.#stopping)) ? 10 : IDLE_INTERVAL_MS),
      report,
    );
  }

  /** Starts the tasks. Maintenance and merging start after a delay, so that they do not slow down the first jobs. */
  start(): void {
    this.watch.start();
    this.feeder.start();
    this.autoReplayer.start({ afterMs: UPKEEP_INTERVAL_MS });
    this.maintenance.start({ afterMs: UPKEEP_INTERVAL_MS });
    this.merger.start({ afterMs: IDLE_INTERVAL_MS });
  }

  get served(): readonly string[] {
    return this.#served;
  }

  /**
   * Makes this process release the entries of the queue's bulk replays, and lists it as a worker of the queue. No
   * handler is needed for that. Every process prunes jobs and recovers leases for all queues, served or not.
   */
  serve(queue: string): void {
    this.#served.push(queue);
    this.watch.runWithin(0);
    this.feeder.runWithin(0);
    this.maintenance.runWithin(UPKEEP_INTERVAL_MS);
  }

  /** Undoes `serve`. */
  unserve(queue: string): void {
    this.#served.splice(this.#served.indexOf(queue), 1);
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await Promise.all(
      [this.watch, this.feeder, this.autoReplayer, this.maintenance, this.merger].map((periodicTask) =>
        periodicTask.stop(),
      ),
    );
  }

  /** Writes this process's queue definitions and its heartbeat to the database. */
  async publish(): Promise<void> {
    await this.#runtime.queues.publish();
    if (!this.#stopping) await this.heartbeat.beat(this.#served);
  }

  async checkProcess(): Promise<void> {
    try {
      await requireKnownSchema(this.#runtime.store);
    } catch (error) {
      if (hasCode(error, 'newer_schema')) return this.#listener.onNewerSchema(error);
      throw error;
    }
    if (this.#served.length > 0) await this.publish();
    // After a database outage, every lease may have expired although its worker is alive. Recovery is skipped once, so
    // that the workers have time to renew their leases or record their outcomes.
    if (!this.watch.failing) await recoverLeases(this.#runtime, this.#services);
  }

  /** Advances each bulk replay by one step, and returns the time at which the next step is due. */
  async feed(sliceMs?: number): Promise<number> {
    const { moves, nextAt } = await feedReplays(this.#runtime, this.#served, sliceMs);
    this.#listener.onMoved(moves);
    return nextAt;
  }

  /** Starts the automatic replays that are due, and returns the time at which the next may be. */
  startAutoReplays(): Promise<number> {
    return startAutoReplays(this.#runtime, this.#served, async (actionId) => {
      await this.applyBulkActions({ actionId }, () => !this.#stopping);
      this.feeder.runWithin(0);
    });
  }

  /** Applies the bulk actions in `scope`, while `goOn` returns true. Returns true if none is left. */
  async applyBulkActions(scope: BulkScope = {}, goOn = (): boolean => true, partitions = 1): Promise<boolean> {
    const applyPartition = async (index: number): Promise<boolean> => {
      while (goOn()) {
        const moves = await applyNextChunk(this.#runtime, this.#served, scope, { index, of: partitions });
        if (!moves) return true;
        this.#listener.onMoved(moves);
      }
      return false;
    };
    const applying = Array.from({ length: partitions }, (_, index) => applyPartition(index));
    await Promise.allSettled(applying);
    return (await Promise.all(applying)).every(Boolean);
  }

  /**
   * Finishes the bulk actions that are at least `bulkAgeMs` old, and runs the housekeeper once. Returns true if the
   * housekeeper has more to do.
   */
  async runMaintenance(bulkAgeMs: number, goOn: () => boolean): Promise<boolean> {
    await this.applyBulkActions({ recordedBy: this.#runtime.store.now() - bulkAgeMs }, goOn);
    return this.housekeeper.runOnce();
  }

  /**
   * Merges the search index until it is done or `goOn` returns false. An error is reported and not thrown, because
   * merging only makes searches faster.
   */
  async mergeWhile(goOn: () => boolean): Promise<void> {
    try {
      while (goOn() && !this.#stopping) {
        const restMs = await this.#segments.step();
        if (restMs === null) return;
        if (goOn()) await new Promise((resolve) => setTimeout(resolve, restMs));
      }
    } catch (error) {
      this.#runtime.events.report(error);
    }
  }
}
