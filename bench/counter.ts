/** A count that one caller at a time can wait for. */
export class Counter {
  #count = 0;
  #waiter: { goal: number; resolve(instant: number): void } | undefined;
  #lastInstant = 0;

  add(): void {
    this.#count++;
    this.#lastInstant = performance.now();
    if (this.#count === this.#waiter?.goal) this.#waiter.resolve(this.#lastInstant);
  }

  /** Resolves once the count has reached `goal`, with the `performance.now()` of the latest addition. */
  async reached(goal: number): Promise<number> {
    if (this.#count >= goal) return this.#lastInstant;
    return new Promise((resolve) => {
      this.#waiter = { goal, resolve };
    });
  }
}
