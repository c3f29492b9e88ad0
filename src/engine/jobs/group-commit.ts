import { RepriseError } from '../../core/reprise-error.ts';

/** With two batches in flight, this process prepares one while the database writes the other. */
const BATCHES_IN_FLIGHT = 2;

/** How items are committed. Items carry their own callbacks, as a promise for each would cost more than its row. */
interface Committer<Item> {
  commit(batch: readonly Item[]): Promise<void>;
  fail(batch: readonly Item[], error: unknown): void;
  weightOf(item: Item): number;
  readonly maxWeight: number;
  /** Whether a batch waits for the one before it, so that items are committed in the order that they arrive. */
  readonly inOrder?: boolean;
  /**
   * For items that no caller waits for. While they keep arriving, a batch collects them for up to `ms`, as long as
   * `goesOn` returns true.
   */
  readonly gather?: { readonly ms: number; goesOn(waiting: number): boolean };
}

/** Writes the items that arrive at about the same time in one transaction. A single item is written without delay. */
export class GroupCommit<Item> {
  readonly #committer: Committer<Item>;
  readonly #waiting: Item[] = [];
  #inFlight = 0;
  #scheduled = false;
  /** The time until which the next batch may wait for more items. It is 0 if the batch must not wait. */
  #gatherUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(committer: Committer<Item>) {
    this.#committer = committer;
  }

  submit(item: Item): void {
    this.#waiting.push(item);
    this.#schedule();
  }

  /** Removes the items that are not yet in a batch. */
  takeWaiting(): Item[] {
    return this.#waiting.splice(0);
  }

  #schedule(): void {
    const mostInFlight = this.#committer.inOrder ? 1 : BATCHES_IN_FLIGHT;
    if (this.#scheduled || this.#inFlight >= mostInFlight || this.#waiting.length === 0) return;
    if (this.#gatherUntil > 0 && this.#committer.gather?.goesOn(this.#waiting.length)) {
      this.#timer ??= setTimeout(this.#stopGathering, Math.max(0, this.#gatherUntil - performance.now()));
      return;
    }
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#scheduled = true;
    setImmediate(this.#flush);
  }

  readonly #stopGathering = (): void => {
    this.#gatherUntil = 0;
    this.#timer = undefined;
    this.#schedule();
  };

  readonly #flush = async (): Promise<void> => {
    this.#scheduled = false;
    this.#inFlight++;
    const batch = this.#takeBatch();
    const { gather } = this.#committer;
    // After a batch of several items, the next one waits for more. Many small transactions would use CPU time that the
    // handlers need.
    this.#gatherUntil = gather && batch.length > 1 ? performance.now() + gather.ms : 0;
    this.#schedule();
    await this.#run(batch);
    this.#inFlight--;
    this.#schedule();
  };

  #takeBatch(): Item[] {
    let weight = 0;
    const end = this.#waiting.findIndex((item, index) => {
      weight += this.#committer.weightOf(item);
      return index > 0 && weight > this.#committer.maxWeight;
    });
    return this.#waiting.splice(0, end === -1 ? this.#waiting.length : end);
  }

  async #run(batch: readonly Item[]): Promise<void> {
    try {
      await this.#committer.commit(batch);
    } catch (error) {
      // A RepriseError concerns the whole database. Any other error may be caused by one item, so the batch is split in
      // half repeatedly until only that item fails.
      if (batch.length === 1 || error instanceof RepriseError) return this.#committer.fail(batch, error);
      await this.#run(batch.slice(0, batch.length >> 1));
      await this.#run(batch.slice(batch.length >> 1));
    }
  }
}
