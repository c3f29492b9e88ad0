import { LIMITS } from '../../core/limits.ts';

/** One pull worker's request for jobs. */
export interface WaitingClaim<Job> {
  readonly max: number;
  answer(jobs: readonly Job[]): void;
  fail(error: unknown): void;
}

/** The claims that wait for one queue's jobs, in the order of their arrival. */
export class WaitingClaims<Job> {
  /** The claims whose wait is over, and which get an answer after one more look for jobs. */
  readonly overdue: Set<WaitingClaim<Job>> = new Set();
  readonly #claims = new Set<WaitingClaim<Job>>();
  readonly #mayHaveJobs: () => boolean;

  /** While `mayHaveJobs` returns true, a claim whose wait ends is kept as overdue. */
  constructor(mayHaveJobs: () => boolean) {
    this.#mayHaveJobs = mayHaveJobs;
  }

  get size(): number {
    return this.#claims.size;
  }

  /** How many jobs to lease for the first claims. */
  get wanted(): number {
    let wanted = 0;
    for (const { max } of this.#claims) {
      if (wanted + max > LIMITS.batchSize) break;
      wanted += max;
    }
    return wanted;
  }

  /** Resolves to the claim's jobs. It gets none if its wait ends or `signal` aborts first. */
  add(max: number, waitMs: number, signal: AbortSignal): Promise<readonly Job[]> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.#claims.delete(claim);
        this.overdue.delete(claim);
        clearTimeout(timer);
        signal.removeEventListener('abort', giveUp);
      };
      const claim: WaitingClaim<Job> = {
        max,
        answer(jobs) {
          leave();
          resolve(jobs);
        },
        fail(error) {
          leave();
          reject(error);
        },
      };
      const giveUp = (): void => claim.answer([]);
      const endWait = (): unknown => (this.#mayHaveJobs() ? this.overdue.add(claim) : giveUp());
      const timer = waitMs > 0 ? setTimeout(endWait, waitMs) : undefined;
      this.#claims.add(claim);
      if (waitMs === 0) this.overdue.add(claim);
      signal.addEventListener('abort', giveUp);
      if (signal.aborted) giveUp();
    });
  }

  /** Answers the first claims with the jobs, and returns how many of the jobs they took. */
  share(jobs: readonly Job[]): number {
    let taken = 0;
    for (const claim of this.#claims) {
      if (taken === jobs.length) break;
      const own = jobs.slice(taken, taken + claim.max);
      claim.answer(own);
      taken += own.length;
    }
    return taken;
  }

  answerAll(): void {
    for (const claim of this.#claims) claim.answer([]);
  }

  failAll(error: unknown): void {
    for (const claim of this.#claims) claim.fail(error);
  }
}
