import { Activity } from './activity.ts';

/** After holding other jobs back, the process leaves them this many times as long before it does so again. */
const PAUSE_FACTOR = 4;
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
  end(): void;
}

/** Lets one suspect at a time run with nothing else starting in this process, so that a crash can be blamed on it. */
export class Isolation {
  /** The handlers running in this process. */
  readonly handlers: Activity = new Activity();
  readonly #heldBack = new Set<Starter>();
  readonly #waitingToHold = new Set<Starter>();
  /** True during a hold, and during the pause after it. */
  #taken = false;
  /** Set during a hold. */
  #onInTheWay: (() => void) | null = null;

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
    return { inTheWay, end: () => this.#end(performance.now() - startedAt) };
  }

  #end(heldMs: number): void {
    this.#onInTheWay = null;
    const free = (): void => {
      this.#taken = false;
      resumeAll(this.#waitingToHold);
    };
    if (this.#heldBack.size === 0) free();
    else setTimeout(free, Math.min(PAUSE_FACTOR * heldMs, LONGEST_PAUSE_MS)).unref();
    resumeAll(this.#heldBack);
  }
}

function resumeAll(starters: Set<Starter>): void {
  const waiting = [...starters];
  starters.clear();
  for (const starter of waiting) starter.resume();
}
