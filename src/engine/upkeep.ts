import type { Move } from '../core/job-state.ts';
import { Routine } from '../core/routine.ts';
import { applyNextChunk } from './apply-bulk-actions.ts';
import { feedReplays } from './feed-replays.ts';
import { Housekeeper } from './housekeeper.ts';
import { Presence } from './presence.ts';
import type { Crew, QueueWorker } from './queue-worker.ts';
import { recoverLeases } from './recover-leases.ts';
import type { Runtime } from './runtime.ts';
import { SegmentMerger } from './segment-merger.ts';

export const ROUND_MS = 1000;
/** Between rounds of chores, while this process moves no job. */
const QUIET_ROUND_MS = 4000;
const FEED_POLL_MS = 1000;

/** A bulk action that its own process has not finished by then is taken up by any other. */
const ABANDONED_BULK_MS = 5000;

/** The work that every process shares. Its routines run apart, so that one that fails or lags stops no other. */
export class Upkeep {
  /** Writes the heartbeat, and takes over lapsed leases. */
  readonly watch: Routine;
  readonly feeder: Routine;
  readonly chores: Routine;
  readonly merger: Routine;
  readonly presence: Presence;
  readonly housekeeper: Housekeeper;
  readonly #runtime: Runtime;
  readonly #crew: Crew;
  readonly #workers: ReadonlyMap<string, QueueWorker>;
  readonly #onMoved: (moves: readonly Move[]) => void;
  #stopping = false;

  constructor(
    runtime: Runtime,
    crew: Crew,
    workers: ReadonlyMap<string, QueueWorker>,
    onMoved: (moves: readonly Move[]) => void,
  ) {
    this.#runtime = runtime;
    this.#crew = crew;
    this.#workers = workers;
    this.#onMoved = onMoved;
    this.housekeeper = new Housekeeper(runtime.store);
    this.presence = new Presence(runtime);
    const { report } = runtime.events;
    this.watch = new Routine(() => this.keepWatch().then(() => ROUND_MS), report);
    this.feeder = new Routine(async () => Math.min(FEED_POLL_MS, (await this.feed()) - runtime.store.now()), report);
    const merger = new SegmentMerger(runtime.store);
    this.merger = new Routine(() => merger.step(), report);
    this.chores = new Routine(
      async () => ((await this.doChores(ABANDONED_BULK_MS, () => !this.#stopping)) ? 10 : QUIET_ROUND_MS),
      report,
    );
  }

  get routines(): Routine[] {
    return [this.watch, this.feeder, this.chores, this.merger];
  }

  /** Chores let the first jobs go ahead. */
  start(): void {
    this.watch.start();
    this.feeder.start();
    this.chores.start({ afterMs: ROUND_MS });
    this.merger.start({ afterMs: QUIET_ROUND_MS });
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await Promise.all(this.routines.map((routine) => routine.stop()));
  }

  /** Brings what the database says about this process and its queues up to date. */
  async publish(): Promise<void> {
    await this.#runtime.queues.publish();
    if (!this.#stopping) await this.presence.beat([...this.#workers.keys()]);
  }

  async keepWatch(): Promise<void> {
    if (this.#workers.size > 0) await this.publish();
    // After an outage every lease may look lapsed. Their holders get one round to renew them or to settle.
    await (this.watch.failing ? this.#runtime.store.ping() : recoverLeases(this.#runtime, this.#crew));
  }

  /** Takes the bulk replays one step on, and gives the time of the next. */
  async feed(sliceMs?: number): Promise<number> {
    const { moves, nextAt } = await feedReplays(this.#runtime, [...this.#workers.keys()], sliceMs);
    this.#onMoved(moves);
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
        this.#onMoved(moves);
      }
      return false;
    };
    const applying = Array.from({ length: shares }, (_, index) => applyShare(index));
    await Promise.allSettled(applying);
    return (await Promise.all(applying)).every(Boolean);
  }

  /** Finishes the bulk actions of at least this age, and tidies a little. Gives whether more is waiting. */
  async doChores(bulkAgeMs: number, goOn: () => boolean): Promise<boolean> {
    await this.applyBulkActions(this.#runtime.store.now() - bulkAgeMs, goOn);
    return this.housekeeper.tidy([...this.#workers.values()]);
  }
}
