import { RepriseError } from '../core/reprise-error.ts';

interface Waiting<Item, Result> {
  readonly item: Item;
  readonly weight: number;
  readonly resolve: (result: Result) => void;
  readonly reject: (error: unknown) => void;
}

/** One batch is prepared here while the database works on the other. */
const BATCHES_IN_FLIGHT = 2;

/** Gathers the items that arrive together into one transaction. It waits for no timer, so a lone item is not delayed. */
export class GroupCommit<Item, Result> {
  readonly #commit: (items: Item[]) => Promise<readonly Result[]>;
  readonly #maxWeight: number;
  #waiting: Waiting<Item, Result>[] = [];
  #inFlight = 0;
  #scheduled = false;

  constructor(commit: (items: Item[]) => Promise<readonly Result[]>, maxWeight: number) {
    this.#commit = commit;
    this.#maxWeight = maxWeight;
  }

  submit(item: Item, weight: number): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, weight, resolve, reject });
      this.#schedule();
    });
  }

  #schedule(): void {
    if (this.#scheduled || this.#inFlight >= BATCHES_IN_FLIGHT || this.#waiting.length === 0) return;
    this.#scheduled = true;
    setImmediate(async () => {
      this.#scheduled = false;
      this.#inFlight++;
      const batch = this.#takeBatch();
      this.#schedule();
      await this.#run(batch);
      this.#inFlight--;
      this.#schedule();
    });
  }

  #takeBatch(): Waiting<Item, Result>[] {
    let weight = 0;
    const end = this.#waiting.findIndex((waiting, index) => {
      weight += waiting.weight;
      return index > 0 && weight > this.#maxWeight;
    });
    return this.#waiting.splice(0, end === -1 ? this.#waiting.length : end);
  }

  async #run(batch: readonly Waiting<Item, Result>[]): Promise<void> {
    try {
      const results = await this.#commit(batch.map(({ item }) => item));
      for (let index = 0; index < batch.length; index++) batch[index]?.resolve(results[index] as Result);
    } catch (error) {
      // A RepriseError is about the database as a whole. Any other may be one item's doing, which halving finds.
      if (batch.length === 1 || error instanceof RepriseError) {
        for (const { reject } of batch) reject(error);
        return;
      }
      await this.#run(batch.slice(0, batch.length >> 1));
      await this.#run(batch.slice(batch.length >> 1));
    }
  }
}
