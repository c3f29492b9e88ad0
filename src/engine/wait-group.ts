/** A timer set for longer than this fires at once. */
export const LONGEST_TIMER_MS: number = 2 ** 31 - 1;

/** Counts things in progress, so that something else can wait for there to be none. */
export class WaitGroup {
  #count = 0;
  readonly #waiters = new Set<() => void>();
  readonly #parent: WaitGroup | undefined;

  /** Whatever this group counts is also counted by its `parent`. */
  constructor(parent?: WaitGroup) {
    this.#parent = parent;
  }

  get count(): number {
    return this.#count;
  }

  begin(count = 1): void {
    this.#count += count;
    this.#parent?.begin(count);
  }

  end(): void {
    if (--this.#count === 0) for (const wake of this.#waiters) wake();
    this.#parent?.end();
  }

  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    this.begin();
    try {
      return await work();
    } finally {
      this.end();
    }
  }

  /** Resolves to true once nothing is in progress, or to false when the time is up. */
  idle(withinMs: number): Promise<boolean> {
    if (this.#count === 0) return Promise.resolve(true);
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.#waiters.delete(finish);
        resolve(this.#count === 0);
      };
      const timer = setTimeout(finish, Math.min(Math.max(0, withinMs), LONGEST_TIMER_MS));
      this.#waiters.add(finish);
    });
  }
}
