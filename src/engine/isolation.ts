import { Activity } from './activity.ts';

/** How long the other handlers get to finish before a suspect has its last chance. */
const SETTLE_DOWN_MS = 2000;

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
  #occupied = false;
  #hush: NodeJS.Timeout | null = null;

  /** Whether the member must start nothing for now. If so, it is resumed later. */
  holdsBack(member: Member): boolean {
    if (this.#hush) this.#waiting.add(member);
    return this.#hush !== null;
  }

  /** Takes the one place for a suspect. If it is taken, the member is resumed when it is free. */
  enter(member: Member): boolean {
    if (this.#occupied) {
      this.#waiting.add(member);
      return false;
    }
    this.#occupied = true;
    return true;
  }

  /** Stops all else from starting until `leave`, but for no longer than `forMs` once it has gone quiet. */
  async hush(forMs: number): Promise<void> {
    this.#hush = setTimeout(() => this.#resumeOthers(), SETTLE_DOWN_MS + forMs);
    await this.handlers.idle(SETTLE_DOWN_MS);
  }

  leave(): void {
    this.#occupied = false;
    this.#resumeOthers();
  }

  #resumeOthers(): void {
    if (this.#hush) clearTimeout(this.#hush);
    this.#hush = null;
    const waiting = [...this.#waiting];
    this.#waiting.clear();
    for (const member of waiting) member.resume();
  }
}
