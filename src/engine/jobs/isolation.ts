import { groupSizeOf } from '../../core/jobs/suspects.ts';
import { WaitGroup } from '../wait-group.ts';

const LONGEST_PAUSE_MS = 10_000;

/** Something that starts jobs. */
export interface Starter {
  /** Starts whatever it now may. */
  resume(): void;
}

/** A period in which the process starts no job except one suspect, which is a job that may have crashed its worker. */
export interface Hold {
  /** Resolves as soon as another job is waiting for the hold to end. */
  readonly blocksOtherJobs: Promise<void>;
  /** If other jobs were held back, the next hold waits `pauseFactor` times as long as this one lasted. */
  end(pauseFactor: number): void;
}

/** Limits how many suspects run at the same time. Each running suspect takes one place in the group. */
export class SuspectGroup {
  /**
   * The largest number of suspects seen, which sets the group's size. It does not fall as they finish, because the last
   * suspects would then run one at a time.
   */
  jobs = 0;
  #taken = 0;
  readonly #waiting = new Set<Starter>();

  /** Takes up to `wanted` places, and returns how many it took. If none is free, `starter` is resumed when one is. */
  take(wanted: number, starter: Starter): number {
    const count = Math.max(0, Math.min(wanted, groupSizeOf(this.jobs) - this.#taken));
    this.#taken += count;
    if (count === 0) this.#waiting.add(starter);
    return count;
  }

  free(count: number): void {
    this.#taken -= count;
    if (count > 0) resumeAll(this.#waiting);
  }
}

/** Lets one suspect at a time run with nothing else starting in this process, so that a crash can be blamed on it. */
export class Isolation {
  /** The handlers running in this process. */
  readonly handlers: WaitGroup = new WaitGroup();
  readonly #heldBack = new Set<Starter>();
  readonly #waitingToHold = new Set<Starter>();
  readonly #groups = new Map<number, SuspectGroup>();
  /** True during a hold, and during the pause after it. */
  #taken = false;
  /** Set during a hold. */
  #onJobBlocked: (() => void) | null = null;

  /** Whether the pause after a hold is in progress. Other jobs run during the pause, and no suspect may run alone. */
  get isPausing(): boolean {
    return this.#taken && !this.#onJobBlocked;
  }

  /** Returns the group for suspects that have lost `losses` leases. All queues of this process share it. */
  groupFor(losses: number): SuspectGroup {
    const group = this.#groups.get(losses) ?? new SuspectGroup();
    this.#groups.set(losses, group);
    return group;
  }

  /** Returns true during a hold, when no other job may start. `starter` is then resumed when the hold ends. */
  holdsBack(starter: Starter): boolean {
    if (!this.#onJobBlocked) return false;
    this.#heldBack.add(starter);
    this.#onJobBlocked();
    return true;
  }

  /** Begins a hold. If it is too soon for another, it gives null, and the starter is resumed when it may try again. */
  hold(starter: Starter): Hold | null {
    if (this.#taken) {
      this.#waitingToHold.add(starter);
      this.#onJobBlocked?.();
      return null;
    }
    this.#taken = true;
    const startedAt = performance.now();
    const blocksOtherJobs = new Promise<void>((resolve) => {
      this.#onJobBlocked = resolve;
    });
    return { blocksOtherJobs, end: (pauseFactor) => this.#end(pauseFactor * (performance.now() - startedAt)) };
  }

  #end(pauseMs: number): void {
    this.#onJobBlocked = null;
    const free = (): void => {
      this.#taken = false;
      resumeAll(this.#waitingToHold);
    };
    if (this.#heldBack.size === 0) free();
    else setTimeout(free, Math.min(pauseMs, LONGEST_PAUSE_MS)).unref();
    resumeAll(this.#heldBack);
  }
}

function resumeAll(starters: Set<Starter>): void {
  const waiting = [...starters];
  starters.clear();
  for (const starter of waiting) starter.resume();
}
