import { Activity } from './activity.ts';

/** How long the other handlers get to finish before a suspect has its last chance. */
const SETTLE_DOWN_MS = 2000;

const LONGEST_RESPITE_MS = 10_000;

/** The right to run one suspect. */
export interface Place {
  /** Stops all else from starting until `leave`, but for no longer than `forMs` once it has gone quiet. */
  hush(forMs: number): Promise<void>;
  leave(): void;
}

interface Member {
  /** Starts whatever it now may. */
  resume(): void;
}

/**
 * Finds the job that kills its process. A crash loses every lease in the process, so those jobs are all suspects,
 * and the process runs one of them at a time. For a suspect's last chance nothing else starts either, so that a
 * crash then cannot be the doing of a job that has yet to be suspected.
 */
export class Isolation {
  /** The handlers running in this process. */
  readonly handlers: Activity = new Activity();
  readonly #waiting = new Set<Member>();
  #place: Place | null = null;
  #hush: NodeJS.Timeout | null = null;

  /** Whether the member must start nothing for now. If so, it is resumed later. */
  holdsBack(member: Member): boolean {
    if (this.#hush) this.#waiting.add(member);
    return this.#hush !== null;
  }

  /** Takes the one place for a suspect. If it is taken, the member is resumed when it is free. */
  enter(member: Member): Place | null {
    if (this.#place) {
      this.#waiting.add(member);
      return null;
    }
    let hushedAt: number | null = null;
    const vacate = (): void => {
      if (this.#place !== place) return;
      this.#place = null;
      this.#resumeOthers();
    };
    const place: Place = {
      hush: async (forMs) => {
        hushedAt = performance.now();
        this.#hush = setTimeout(() => this.#resumeOthers(), SETTLE_DOWN_MS + forMs);
        await this.handlers.idle(SETTLE_DOWN_MS);
      },
      leave: () => {
        if (hushedAt === null) return vacate();
        // Many last chances in a row, as in a replay, must leave most of the time to other work.
        this.#resumeOthers();
        setTimeout(vacate, Math.min(4 * (performance.now() - hushedAt), LONGEST_RESPITE_MS)).unref();
      },
    };
    this.#place = place;
    return place;
  }

  #resumeOthers(): void {
    if (this.#hush) clearTimeout(this.#hush);
    this.#hush = null;
    const waiting = [...this.#waiting];
    this.#waiting.clear();
    for (const member of waiting) member.resume();
  }
}
