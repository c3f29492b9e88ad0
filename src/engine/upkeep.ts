import type { Move } from '../core/jobs/job-state.ts';
import { PeriodicTask } from '../core/periodic-task.ts';
import { hasCode, type RepriseError } from '../core/reprise-error.ts';
import { requireKnownSchema } from '../store/migrate.ts';
import { applyNextChunk } from './dlq/apply-bulk-actions.ts';
import { SegmentMerger } from './dlq/segment-merger.ts';
import { Housekeeper } from './housekeeper.ts';
import type { WorkerServices } from './jobs/queue-runner.ts';
import { recoverLeases } from './jobs/recover-leases.ts';
import { Heartbeat } from './queues/heartbeat.ts';
import { feedReplays } from './replays/feed-replays.ts';
import type { Runtime } from './runtime.ts';

export const ROUND_MS = 1000;
/** Between rounds of chores, while this process moves no job. */
const QUIET_ROUND_MS = 4000;
const FEED_POLL_MS = 1000;
const MERGE_POLL_MS = 30_000;

/** A bulk action that its own process has not finished by then is taken up by any other. */
const ABANDONED_BULK_MS = 5000;

/** What upkeep tells its engine. */
interface Listener {
  onMoved(moves: readonly Move[]): void;
  onNewerSchema(error: RepriseError): void;
}

/** The work that every process shares. Its routines run apart, so that one that fails or lags stops no other. */
export class Upkeep {
  /** Checks the schema, writes the heartbeat, and takes over lapsed leases. */
  readonly watch: PeriodicTask;
  readonly feeder: PeriodicTask;
  readonly chores: PeriodicTask;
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

  constructor(runtime: Runtime, services: WorkerServices, listener: Listener) {
    this.#runtime = runtime;
    this.#services = services;
    this.#listener = listener;
    this.housekeeper = new Housekeeper(runtime);
    this.heartbeat = new Heartbeat(runtime);
    const { report } = runtime.events;
    this.watch = new PeriodicTask(() => this.checkProcess().then(() => ROUND_MS), report);
    this.feeder = new PeriodicTask(
      async () => Math.min(FEED_POLL_MS, (await this.feed()) - runtime.store.now()),
      report,
    );
    this.#segments = new SegmentMerger(runtime.store);
    this.merger = new PeriodicTask(async () => (await this.#segments.step()) ?? MERGE_POLL_MS, report);
    this.chores = new PeriodicTask(
      async () => ((await this.runMaintenance(ABANDONED_BULK_MS, () => !this.#stopping)) ? 10 : QUIET_ROUND_MS),
      report,
    );
  }

  /** Chores let the first jobs go ahead. */
  start(): void {
    this.watch.start();
    this.feeder.start();
    this.chores.start({ afterMs: ROUND_MS });
    this.merger.start({ afterMs: QUIET_ROUND_MS });
  }

  get served(): readonly string[] {
    return this.#served;
  }

  /**
   * Has this process feed the queue's bulk replays, and be listed among its workers. It needs no handler for that.
   * Pruning and the recovery of leases need not be asked for, as every process does them for every queue.
   */
  serve(queue: string): void {
    this.#served.push(queue);
    this.watch.runWithin(0);
    this.feeder.runWithin(0);
    this.chores.runWithin(ROUND_MS);
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await Promise.all([this.watch, this.feeder, this.chores, this.merger].map((periodicTask) => periodicTask.stop()));
  }

  /** Brings what the database says about this process and its queues up to date. */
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
    // After an outage every lease may look lapsed. Their holders get one round to renew them or to settle.
    if (!this.watch.failing) await recoverLeases(this.#runtime, this.#services);
  }

  /** Takes the bulk replays one step on, and gives the time of the next. */
  async feed(sliceMs?: number): Promise<number> {
    const { moves, nextAt } = await feedReplays(this.#runtime, this.#served, sliceMs);
    this.#listener.onMoved(moves);
    return nextAt;
  }

  /** Applies the bulk actions recorded up to a time, for as long as `goOn` allows. Gives whether none is left. */
  async applyBulkActions(
    recordedBy = Number.MAX_SAFE_INTEGER,
    goOn = (): boolean => true,
    shares = 1,
  ): Promise<boolean> {
    const applyShare = async (index: number): Promise<boolean> => {
      while (goOn()) {
        const moves = await applyNextChunk(this.#runtime, recordedBy, { index, of: shares });
        if (!moves) return true;
        this.#listener.onMoved(moves);
      }
      return false;
    };
    const applying = Array.from({ length: shares }, (_, index) => applyShare(index));
    await Promise.allSettled(applying);
    return (await Promise.all(applying)).every(Boolean);
  }

  /** Finishes the bulk actions of at least this age, and tidies a little. Gives whether more is waiting. */
  async runMaintenance(bulkAgeMs: number, goOn: () => boolean): Promise<boolean> {
    await this.applyBulkActions(this.#runtime.store.now() - bulkAgeMs, goOn);
    return this.housekeeper.runOnce();
  }

  /** Merges the search index until it is done, or `goOn` says no. A failure is reported, as only searches gain by it. */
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
