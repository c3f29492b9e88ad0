import { groupSizeOf } from '../../core/jobs/suspects.ts';
import { WaitGroup } from '../wait-group.ts';

const LONGEST_PAUSE_MS = 10_000;

/** Something that starts jobs. */
export interface Starter {
  /** Starts whatever it now may. */
  resume(): void;
}

/** A time in which the process starts no job but one suspect. */
export interface Hold {
  /** Resolves once some other job is waiting for it to end. */
  readonly inTheWay: Promise<void>;
  /** If other jobs were held back, the next hold waits `pauseFactor` times as long as this one lasted. */
  end(pauseFactor: number): void;
}

/** The places in a group of suspects that run at the same time. */
export class SuspectGroup {
  /** The most jobs that it has had to split up. It does not shrink as they finish, or the last would run one by one. */
  jobs = 0;
  #taken = 0;
  readonly #waiting = new Set<Starter>();

  /** Takes up to so many places, and gives their number. If none is free, the starter is resumed when one is. */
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
  #onInTheWay: (() => void) | null = null;

  /** Whether it is leaving time to other jobs before the next suspect may run alone. */
  get isPausing(): boolean {
    return this.#taken && !this.#onInTheWay;
  }

  /** The group that all the queues of this process share for their suspects with so many lost leases. */
  groupFor(losses: number): SuspectGroup {
    const group = this.#groups.get(losses) ?? new SuspectGroup();
    this.#groups.set(losses, group);
    return group;
  }

  /** Whether a job that is ready must not start for now. If so, the starter is resumed later. */
  holdsBack(starter: Starter): boolean {
    if (!this.#onInTheWay) return false;
    this.#heldBack.add(starter);
    this.#onInTheWay();
    return true;
  }

  /** Begins a hold. If it is too soon for another, it gives null, and the starter is resumed when it may try again. */
  hold(starter: Starter): Hold | null {
    if (this.#taken) {
      this.#waitingToHold.add(starter);
      this.#onInTheWay?.();
      return null;
    }
    this.#taken = true;
    const startedAt = performance.now();
    const inTheWay = new Promise<void>((resolve) => {
      this.#onInTheWay = resolve;
    });
    return { inTheWay, end: (pauseFactor) => this.#end(pauseFactor * (performance.now() - startedAt)) };
  }

  #end(pauseMs: number): void {
    this.#onInTheWay = null;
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
